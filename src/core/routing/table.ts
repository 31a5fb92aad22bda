// What routers are told about the records.
import { linkPrefixOf } from '../../api/network/layout.js';
import type { Endpoint } from '../../api/routing/link.js';
import { type Route, routesOf } from '../../api/routing/routes.js';
import { ActualLRPNetInfo_PreferredAddress } from '../../model/schemas.js';
import { networks, THE_NETWORK } from '../cells/network.js';
import { copiesIn, type DesiredRecord, type InstanceRecord, type Slot } from '../state/records.js';
import type { State } from '../state/state.js';

const ROUTE_KEY = /(skep|cf|tcp)-router/;
const parsed = new WeakMap<DesiredRecord, readonly Route[]>();

/** Every route of an LRP. Cheap to ask again, and for an LRP without any, which is not even decoded. */
export function routesOfRecord(desired: DesiredRecord | undefined): readonly Route[] {
  if (!desired) return [];
  let routes = parsed.get(desired);
  if (!routes && ROUTE_KEY.test(desired.bytes)) parsed.set(desired, (routes = routesOf(desired.message)));
  return routes ?? [];
}

export function routableIn(slot: Slot): InstanceRecord[] {
  return copiesIn(slot).filter((copy) => copy.routable && !copy.stopping);
}

export function endpointsIn(state: State, slot: Slot): Endpoint[] {
  const networkId = networks.get(state, THE_NETWORK)?.id;
  return routableIn(slot).flatMap((copy): Endpoint[] => {
    const net = copy.message.actualLrpNetInfo;
    if (!net) return [];
    const direct = net.preferredAddress === ActualLRPNetInfo_PreferredAddress.INSTANCE;
    return [
      {
        id: copy.instanceGuid,
        host: direct ? net.instanceAddress : net.address,
        ports: net.ports.map(({ containerPort, hostPort }) => [containerPort, direct ? containerPort : hostPort]),
        network:
          networkId && net.instanceAddress !== net.address
            ? { address: net.instanceAddress, link: linkPrefixOf(networkId) }
            : undefined,
      },
    ];
  });
}
