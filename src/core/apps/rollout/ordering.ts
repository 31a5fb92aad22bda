// What a deploy has yet to do, and what each part of it waits for.
import type { Job, Service, Work } from '../../../manifest/manifest.js';
import { lrpOf, volumesOf } from '../../../manifest/workloads.js';
import type { Change } from '../../decision.js';
import { Auction } from '../../placement/auction.js';
import { volumeHomes } from '../../placement/volumes.js';
import { needsOf } from '../../state/needs.js';
import type { State } from '../../state/state.js';
import { type App, isRolling, type Revision, type Values, workIn } from '../records.js';
import { resolveValue, valuesUsedBy } from '../values/values.js';

/** The jobs that have succeeded and the services that have been healthy. */
export function doneIn(app: App): readonly string[] {
  return isRolling(app) ? app.deploy.done : [];
}

/**
 * What is not done yet among: the services being replaced, the `on_deploy` jobs, and all that an `after` makes them or
 * any service wait for.
 */
export function unfinishedIn(app: App, content: Revision): { services: Service[]; jobs: Job[] } {
  const afters = new Map(workIn(content).map(({ name, after = [] }) => [name, after]));
  const rolling = app.lrps.filter(({ role, count }) => role === 'incoming' || (role === 'outgoing' && count > 0));
  const needed = new Set([
    ...rolling.map(({ service }) => service),
    ...content.services.flatMap(({ after = [] }) => after),
    ...content.jobs.flatMap(({ name, onDeploy }) => (onDeploy ? name : [])),
  ]);
  for (const name of needed) for (const earlier of afters.get(name) ?? []) needed.add(earlier);
  for (const name of doneIn(app)) needed.delete(name);
  const isNeeded = ({ name }: Work): boolean => needed.has(name);
  return { services: content.services.filter(isNeeded), jobs: content.jobs.filter(isNeeded) };
}

/** The jobs and services in its `after` that are not done. */
export function awaitedBy(app: App, { after = [] }: Work): string[] {
  return after.filter((name) => !doneIn(app).includes(name));
}

/** The references of this work that stand for nothing yet. Its own cell is known by the time it is needed. */
export function unknownTo(state: State, { name, spec }: Work, values: Values): string[] {
  return Object.keys(valuesUsedBy(spec, values)).filter(
    (reference) =>
      resolveValue(state, reference, values) === undefined && !(spec.volumes && reference === `services.${name}.host`),
  );
}

/** Chooses the cell of a service with volumes before it may start, since what it waits for needs its address. */
export function earlyHomes(state: State, app: App, service: Service): Change[] {
  const owner = { app: app.name, name: service.name, revision: 0 };
  if (volumesOf(service.spec, owner).length === 0) return [];
  const auction = new Auction(state);
  auction.placeInstance({ processGuid: '', instances: 1, needs: needsOf(lrpOf(service.spec, owner, '', 1)) });
  return [...auction.newHomes].map(([id, home]) => volumeHomes.put(state, id, home));
}
