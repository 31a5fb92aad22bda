// What each route shows of a stored record. Nothing here changes its argument, and the same object comes back if the
// view does not differ from it, so that a server can send the bytes that it has.
import { create } from './messages.js';
import type { DesiredLRP, Task, TaskDefinition } from './schemas.js';
import { withoutCachedDependencies, withoutImageLayers } from './versions/downloads.js';
import {
  definitionWithTimesOf2016,
  lrpWithTimesOf2016,
  lrpWithTimesOfOldStreams,
  patched,
} from './versions/timeouts.js';

/**
 * `r3` and `r2` are today's reads of those revisions, and `events-r0` today's streams without `.r1`. `2016-v1` and
 * `2016-v0` are the reads and streams of 2016, with and without cached dependencies.
 */
export type View = 'r3' | 'r2' | 'events-r0' | '2016-v1' | '2016-v0';

const NO_CREDENTIALS = { imageUsername: '', imagePassword: '' };

function withMetricsGuid(lrp: DesiredLRP): DesiredLRP {
  const sourceId = lrp.metricTags.source_id?.static;
  return sourceId && !lrp.metricsGuid ? { ...lrp, metricsGuid: sourceId } : lrp;
}

function withSourceId(lrp: DesiredLRP): DesiredLRP {
  if (!lrp.metricsGuid || lrp.metricTags.source_id) return lrp;
  const source_id = create('MetricTagValue', { static: lrp.metricsGuid });
  return { ...lrp, metricTags: { ...lrp.metricTags, source_id } };
}

export function desiredLrpView(lrp: DesiredLRP, view: View): DesiredLRP {
  switch (view) {
    case 'r3':
      return withSourceId(withMetricsGuid(lrp));
    case 'r2':
      return desiredLrpView(withoutImageLayers(lrp, 'setup'), 'r3');
    case 'events-r0':
      return withoutCachedDependencies(lrpWithTimesOfOldStreams(withoutImageLayers(lrp, 'setup')), 'setup');
    case '2016-v1':
      return patched(withMetricsGuid(lrpWithTimesOf2016(withoutImageLayers(lrp, 'setup'))), NO_CREDENTIALS);
    case '2016-v0':
      return withoutCachedDependencies(desiredLrpView(lrp, '2016-v1'), 'setup');
  }
}

function definitionView(definition: TaskDefinition, view: View): TaskDefinition {
  switch (view) {
    case 'r3':
      return definition;
    case 'r2':
    case 'events-r0':
      return withoutImageLayers(definition, 'action');
    case '2016-v1':
      return patched(definitionWithTimesOf2016(withoutImageLayers(definition, 'action')), NO_CREDENTIALS);
    case '2016-v0':
      return withoutCachedDependencies(definitionView(definition, '2016-v1'), 'action');
  }
}

export function taskView(task: Task, view: View): Task {
  if (!task.taskDefinition) return task;
  const taskDefinition = definitionView(task.taskDefinition, view);
  return taskDefinition === task.taskDefinition ? task : { ...task, taskDefinition };
}
