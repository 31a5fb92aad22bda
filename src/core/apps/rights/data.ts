import type { Cell } from '../../cells/cells.js';
import { Bidder } from '../../placement/bidder.js';
import type { State } from '../../state/state.js';
import type { Viewer } from '../../viewer.js';
import { activeContents, apps } from '../records.js';
import { lacksForWork, needing, tagsLacking } from './work.js';

/**
 * Why this caller may not put a service's data on this cell. Placement does not guard the cell while the service has
 * no instance, and data can be code to the service that gets it.
 */
export function lacksForData(state: State, viewer: Viewer | undefined, service: string, cell: Cell): string[] {
  if (viewer?.role !== 'deployer') return [];
  const [appName = '', name] = service.split('/');
  const app = apps.get(state, appName);
  const services = app ? activeContents(state, app).flatMap((content) => content.services) : [];
  const ofWork = services.flatMap((one) => (one.name === name ? lacksForWork(state, viewer, one.spec) : []));
  const taints = new Bidder(state, cell).traits.taints.filter(({ effect }) => effect !== 'PreferNoSchedule');
  const reserved = tagsLacking(viewer.rights, [...cell.description.tags, ...taints.map(({ key }) => key)]);
  return [
    ...[...new Set(ofWork)].map((lack) => `${service} ${lack}`),
    ...reserved.map((tag) => needing(`the cell ${cell.description.id} is reserved for ${tag}`, `--tag ${tag}`)),
  ];
}
