// A fetch is a run that starts none of the service's commands. Making its container brings the image and the source
// into a cell's caches, and shows that they can be had.
import type { Spec } from '../../../manifest/manifest.js';
import { type Owner, taskOf } from '../../../manifest/workloads.js';
import { create } from '../../../model/messages.js';
import type { TaskDefinition } from '../../../model/schemas.js';
import { type Needs, needsOf } from '../../state/needs.js';

export function hasAnythingToFetch({ image, artifact }: Spec): boolean {
  return image !== undefined || artifact !== undefined;
}

export function fetchTaskOf(spec: Spec, owner: Owner, cellId: string): TaskDefinition {
  // It reserves nothing, since the instance that is to be replaced may hold all the room there is.
  const task = taskOf({ ...spec, build: undefined, memoryMb: undefined, diskMb: undefined, env: [], files: [] }, owner);
  const downloads = task.action!.serialAction?.actions.filter(({ downloadAction }) => downloadAction) ?? [];
  const placement = create('Placement', { labels: spec.placement?.labels, tolerate: spec.placement?.tolerate, cellId });
  return {
    ...task,
    action: create('Action', { serialAction: { actions: downloads } }),
    policy: { ...task.policy!, placement },
  };
}

export function fetchNeeds(spec: Spec, cellId: string): Needs {
  return needsOf(fetchTaskOf(spec, { app: '', name: '', revision: 0 }, cellId));
}
