// The addresses from which the cluster's own machines connect.
import { cells } from '../cells/cells.js';
import { accept, type Change, type Decision } from '../decision.js';
import { holders, origins } from '../identity/identities.js';
import { routers } from '../routing/routers.js';
import type { State } from '../state/state.js';

/** `member` is the key of its identity. */
export function noteOrigin(state: State, member: string, address: string): Decision {
  return accept(origins.get(state, member)?.address === address ? [] : [origins.put(state, member, { address })]);
}

export function mayChangeMembers(change: Change): boolean {
  return origins.owns(change) || holders.owns(change) || cells.owns(change) || routers.owns(change);
}

/** A machine with several addresses may reach the server from one, and other machines from the one that it declares. */
export function memberAddresses(state: State): string[] {
  const known = [
    ...[...origins.all(state)].map(([member, { address }]) => [member, address] as const),
    ...[...cells.all(state)].map(([id, { description }]) => [`cell/${id}`, description.address] as const),
    ...[...routers.all(state)].map(([name, { description }]) => [`router/${name}`, description.internalHost] as const),
  ];
  return known.filter(([member]) => !holders.get(state, member)?.revoked).map(([, address]) => address);
}
