import { apps } from '../../core/apps/records.js';
import { noSuchApp, noSuchWork } from '../../core/apps/refusals.js';
import { accept, answering, type Decision, refuse } from '../../core/decision.js';
import { copiesIn } from '../../core/state/records.js';
import type { State } from '../../core/state/state.js';

export interface Lrp {
  processGuid: string;
  service?: string;
  revision?: number;
}

export interface Placed extends Lrp {
  /** The instance guid, which names its container. */
  id: string;
  index: number;
  cellId: string;
}

const ROLES = ['serving', 'incoming', 'outgoing'];

/** Those that serve come first. */
export function lrpsOfApp(state: State, name: string, wanted: string | undefined): Decision<Lrp[]> {
  const app = apps.get(state, name);
  if (!app) return noSuchApp(state, name);
  const lrps = app.lrps
    .filter(({ service }) => wanted === undefined || service === wanted)
    .sort((a, b) => ROLES.indexOf(a.role) - ROLES.indexOf(b.role));
  if (wanted !== undefined && lrps.length === 0) {
    return noSuchWork(name, 'service', wanted, [...new Set(app.lrps.map(({ service }) => service))]);
  }
  return answering(
    lrps.map(({ processGuid, service, revision }) => ({ processGuid, service, revision })),
    accept(),
  );
}

export function rawLrp(state: State, processGuid: string): Decision<Lrp[]> {
  const exists = state.desired.has(processGuid) || state.process(processGuid).slots.size > 0;
  if (exists) return answering([{ processGuid }], accept());
  return refuse('ResourceNotFound', `there is no LRP ${JSON.stringify(processGuid)}`);
}

/** The instances that are on a cell, of one index if given. */
export function* placedInstances(state: State, lrp: Lrp, only?: number): Generator<Placed & { running: boolean }> {
  const slots =
    only === undefined ? state.process(lrp.processGuid).slots.values() : [state.slot(lrp.processGuid, only)];
  for (const slot of slots) {
    for (const { instanceGuid: id, index, cellId, state: stage } of copiesIn(slot)) {
      if (cellId) yield { ...lrp, id, index, cellId, running: stage === 'RUNNING' };
    }
  }
}
