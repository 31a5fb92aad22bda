import { same } from '../../../manifest/manifest.js';
import { volumesOf } from '../../../manifest/workloads.js';
import type { Change } from '../../decision.js';
import { type KeptRoom, keptRooms, roomForEither } from '../../placement/kept-room.js';
import { volumeHomes } from '../../placement/volumes.js';
import type { Reservation } from '../../state/needs.js';
import type { State } from '../../state/state.js';
import { type App, type ServiceLrp, serviceOf } from '../records.js';

function reservationOf(state: State, app: App, lrp: ServiceLrp): Reservation {
  const { name, spec } = serviceOf(state, app, lrp);
  const volumes = volumesOf(spec, { app: app.name, name }).map(({ id }) => id);
  return { memoryMb: spec.memoryMb ?? 0, diskMb: spec.diskMb ?? 0, resources: spec.placement?.needs, volumes };
}

/** Room for the live revision, which a failure brings back, and for its successor from the moment that it may start. */
function roomFor(state: State, app: App, service: string): KeptRoom | undefined {
  const own = app.lrps.filter((lrp) => lrp.service === service);
  const wanted = own.filter(
    ({ role, started, hasVolumes, instances }) =>
      hasVolumes && instances > 0 && (role === 'serving' || (started && own.length > 1)),
  );
  if (wanted.length === 0) return undefined;
  const reservation = wanted.map((lrp) => reservationOf(state, app, lrp)).reduce(roomForEither);
  const [home] = reservation.volumes!.flatMap((id) => volumeHomes.get(state, id) ?? []);
  return home && { cellId: home.cellId, processGuids: own.map(({ processGuid }) => processGuid), reservation };
}

export function keepRooms(state: State, before: App | undefined, after: App): Change[] {
  const withVolumes = [...(before?.lrps ?? []), ...after.lrps].filter(({ hasVolumes }) => hasVolumes);
  return [...new Set(withVolumes.map(({ service }) => service))].flatMap((service) => {
    const [key, room] = [`${after.name}/${service}`, roomFor(state, after, service)];
    return same(keptRooms.get(state, key), room) ? [] : keptRooms.put(state, key, room);
  });
}
