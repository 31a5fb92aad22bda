// A service as its volumes see it. Its app may have been removed, or be yet to come.
import { serviceOfVolume } from '../../../api/volumes/operations.js';
import { lrpOf, volumesOf } from '../../../manifest/workloads.js';
import { cellOfHome, homesOfService } from '../../placement/volumes.js';
import { type Needs, needsOf } from '../../state/needs.js';
import { copiesIn, type InstanceRecord } from '../../state/records.js';
import type { State } from '../../state/state.js';
import { activeContents, type App, apps, goalOf, type ServiceLrp, serviceOf } from '../records.js';

export function namesIn(service: string): { app: string; name: string } {
  const [app = '', name = ''] = service.split('/');
  return { app, name };
}

export function appOf(state: State, service: string): App | undefined {
  return apps.get(state, namesIn(service).app);
}

export function lrpsOf(state: State, service: string): ServiceLrp[] {
  const { name } = namesIn(service);
  return appOf(state, service)?.lrps.filter((lrp) => lrp.service === name && lrp.hasVolumes) ?? [];
}

/** The ids of the volumes that the live revision or the deploying one gives it. */
export function declaredVolumes(state: State, service: string): string[] {
  const [app, names] = [appOf(state, service), namesIn(service)];
  const services = app ? activeContents(state, app).flatMap((content) => content.services) : [];
  const volumes = services.filter(({ name }) => name === names.name).flatMap(({ spec }) => volumesOf(spec, names));
  return [...new Set(volumes.map(({ id }) => id))];
}

/** The LRP that it is heading for, unless that is to have no instance. */
export function wantedLrp(state: State, service: string): ServiceLrp | undefined {
  const goal = goalOf(lrpsOf(state, service), namesIn(service).name);
  return goal?.instances ? goal : undefined;
}

/** What its instance needs, if it is to have one. */
export function needsOfService(state: State, service: string): Needs | undefined {
  const lrp = wantedLrp(state, service);
  if (!lrp) return undefined;
  const { spec } = serviceOf(state, appOf(state, service)!, lrp);
  return needsOf(lrpOf(spec, { ...namesIn(service), revision: lrp.revision }, lrp.processGuid, 1));
}

/** The instances that a cell runs, or may still run, with its volumes. Those of an earlier app of its name count too. */
export function holdersOf(state: State, service: string): InstanceRecord[] {
  const own = lrpsOf(state, service).flatMap(({ processGuid }) => copiesIn(state.slot(processGuid, 0)));
  const homes = [...homesOfService(state, service).values()];
  const cellIds = new Set(homes.map((home) => cellOfHome(state, home)?.description.id ?? home.cellId));
  const neighbours = [...cellIds].flatMap((cellId) => [...state.ledger(cellId).instances]);
  return [...new Set([...own, ...neighbours])].filter(({ notes }) =>
    notes?.reservation?.volumes?.some((id) => serviceOfVolume(id) === service),
  );
}

export function isInUse(state: State, id: string): boolean {
  const service = serviceOfVolume(id);
  if (wantedLrp(state, service) && declaredVolumes(state, service).includes(id)) return true;
  return holdersOf(state, service).some(({ notes }) => notes!.reservation!.volumes!.includes(id));
}
