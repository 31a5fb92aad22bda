// Whether what a request names is a deployer's. The answer is the same for another's as for one that does not exist.
import type { Subject } from '../../api/scope.js';
import { noSuchRun } from '../apps/jobs/runs.js';
import { ownerOf } from '../apps/process-guids.js';
import { revisionKey, revisions, runs } from '../apps/records.js';
import { unlessLacking } from '../apps/rights/revisions.js';
import { lacksForWork } from '../apps/rights/work.js';
import { noSuchOperation } from '../apps/volumes/begin.js';
import { type Decision, refuse, type Refused } from '../decision.js';
import type { State } from '../state/state.js';
import { seesApp, type Viewer } from '../viewer.js';
import { volumeOperations } from '../volumes/operations.js';

function appOf(state: State, { kind, name }: Subject): string | undefined {
  switch (kind) {
    case 'app':
      return name;
    case 'run':
      return runs.get(state, name)?.app;
    case 'volume-operation':
      return volumeOperations.get(state, name)?.service.split('/')[0];
    case 'lrp':
    case 'inside':
      return (state.desired.has(name) ? state.desired.get(name)!.policy?.owner : ownerOf(name))?.app;
    case 'task':
      return state.tasks.has(name) ? state.tasks.get(name)!.policy?.owner?.app : runs.get(state, name)?.app;
  }
}

function refusalOf({ name: deployer, rights }: Viewer, { kind, name }: Subject): Refused {
  if (kind === 'run') return noSuchRun(name);
  if (kind === 'volume-operation') return noSuchOperation(name);
  if (kind !== 'app') return refuse('ResourceNotFound', `there is no ${kind === 'task' ? kind : 'LRP'} "${name}"`);
  const own = rights?.apps.length ? `only ${rights.apps.join(', ')}` : 'no app';
  const named = name === undefined ? ', and must name one' : `, not ${JSON.stringify(name)}`;
  return refuse('Forbidden', `the deployer ${deployer} may use ${own}${named}`);
}

function lacksInside(state: State, viewer: Viewer, processGuid: string): string[] {
  const { app = '', name, revision = 0 } = ownerOf(processGuid) ?? {};
  const service = revisions.get(state, revisionKey(app, revision))?.services.find((one) => one.name === name);
  if (!service) return [`${processGuid} belongs to a revision that is no longer kept`];
  return lacksForWork(state, viewer, service.spec).map((lack) => `${app}/${name} ${lack}`);
}

export function permitSubjects(state: State, viewer: Viewer, subjects: readonly Subject[]): Decision {
  const foreign = subjects.find((subject) => !seesApp(viewer, appOf(state, subject)));
  if (foreign) return refusalOf(viewer, foreign);
  return unlessLacking(
    subjects.flatMap(({ kind, name }) => (kind === 'inside' ? lacksInside(state, viewer, name) : [])),
  );
}
