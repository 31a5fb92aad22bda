// Whether what a request names is a deployer's. The answer is the same for another's as for one that does not exist.
import type { Subject } from '../../api/scope.js';
import { noSuchRun } from '../apps/jobs/runs.js';
import { runs } from '../apps/records.js';
import { noSuchOperation } from '../apps/volumes/begin.js';
import { accept, type Decision, refuse, type Refused } from '../decision.js';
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
      return state.desired.get(name)?.policy?.owner?.app;
    case 'task':
      return state.tasks.get(name)?.policy?.owner?.app;
  }
}

function refusalOf({ name: deployer, rights }: Viewer, { kind, name }: Subject): Refused {
  if (kind === 'run') return noSuchRun(name);
  if (kind === 'volume-operation') return noSuchOperation(name);
  if (kind !== 'app') return refuse('ResourceNotFound', `there is no ${kind === 'lrp' ? 'LRP' : kind} "${name}"`);
  const own = rights?.apps.length ? `only ${rights.apps.join(', ')}` : 'no app';
  const named = name === undefined ? ', and must name one' : `, not ${JSON.stringify(name)}`;
  return refuse('Forbidden', `the deployer ${deployer} may use ${own}${named}`);
}

export function permitSubjects(state: State, viewer: Viewer, subjects: readonly Subject[]): Decision {
  const foreign = subjects.find((subject) => !seesApp(viewer, appOf(state, subject)));
  return foreign ? refusalOf(viewer, foreign) : accept();
}
