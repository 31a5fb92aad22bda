// A deployer is judged by what a revision holds, not by who wrote it. So it cannot borrow an admin's rights by rolling
// back to the admin's revision, by changing a secret that goes into it, or by running a command in it.
import { accept, type Decision, refuse } from '../../decision.js';
import type { State } from '../../state/state.js';
import type { Viewer } from '../../viewer.js';
import { type App, type Revision, workIn } from '../records.js';
import { resourcesOf } from '../resources/records.js';
import { lacksForRoutes } from './routes.js';
import { lacksForWork, needing } from './work.js';

export function unlessLacking(lacks: readonly string[]): Decision {
  return lacks.length > 0 ? refuse('Forbidden', lacks.join('\n')) : accept();
}

/** Providers run on the server, also to delete what a manifest no longer declares. */
export function lacksForResources(state: State, viewer: Viewer | undefined, app: string, declares = false): string[] {
  if (viewer?.role !== 'deployer' || viewer.rights?.allow?.includes('resources')) return [];
  return declares || resourcesOf(state, app).length > 0 ? [needing(`${app} has resources`, '--allow resources')] : [];
}

export function lacksForRevision(state: State, viewer: Viewer | undefined, app: App, content: Revision): string[] {
  if (viewer?.role !== 'deployer') return [];
  return [
    ...workIn(content).flatMap(({ name, spec }) =>
      lacksForWork(state, viewer, spec).map((lack) => `${app.name}/${name} ${lack}`),
    ),
    ...lacksForResources(state, viewer, app.name, content.resources !== undefined),
    ...lacksForRoutes(state, viewer, app, content),
  ];
}
