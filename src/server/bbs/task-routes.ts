import type { TaskRecord } from '../../core/state/records.js';
import {
  cancelTask,
  completeTask,
  deleteTask,
  desireTask,
  failTask,
  rejectTask,
  resolveTask,
  startTask,
} from '../../core/tasks/tasks.js';
import { answering } from '../../core/decision.js';
import { standardError } from '../../model/errors.js';
import { taskDefinitionFrom2016 } from '../../model/versions/timeouts.js';
import type { Engine } from '../engine/engine.js';
import type { Route } from '../http/route.js';
import { decided } from './decide.js';
import { listOf, rpc } from './rpc.js';
import { taskBytes, type View } from './views.js';
import { field } from './wire.js';

const REVISIONS: [suffix: string, view: View][] = [
  ['.r3', 'stored'],
  ['.r2', 'r2'],
  ['.r1', '2016-v1'],
  ['', '2016-v0'],
];

function readRoutes(engine: Engine, suffix: string, view: View): Route[] {
  return [
    rpc(`/v1/tasks/list${suffix}`, { request: 'TasksRequest', shows: 'Task' }, async ({ domain, cellId }) => {
      const matches = (task: TaskRecord): boolean =>
        (!domain || task.domain === domain) && (!cellId || task.cellId === cellId);
      return listOf(await engine.read((state) => [...state.tasks.values()].filter(matches)), (task) =>
        taskBytes(task, view),
      );
    }),
    rpc(
      `/v1/tasks/get_by_task_guid${suffix}`,
      { request: 'TaskByGuidRequest', shows: 'Task', method: suffix === '' ? 'GET' : undefined },
      async ({ taskGuid }) => {
        const task = await engine.read((state) => state.tasks.get(taskGuid));
        if (!task) throw standardError('ResourceNotFound');
        return field(2, taskBytes(task, view));
      },
    ),
  ];
}

export function taskRoutes(engine: Engine): Route[] {
  return [
    ...REVISIONS.flatMap(([suffix, view]) => readRoutes(engine, suffix, view)),
    rpc('/v1/tasks/desire.r2', { request: 'DesireTaskRequest' }, ({ taskGuid, domain, taskDefinition }, call) =>
      decided(engine, call, (state, context) =>
        desireTask(state, { taskGuid, domain, definition: taskDefinition! }, context),
      ),
    ),
    rpc(
      '/v1/tasks/desire',
      { request: 'DesireTaskRequest', era: '2016' },
      ({ taskGuid, domain, taskDefinition }, call) => {
        const definition = taskDefinitionFrom2016(taskDefinition!);
        return decided(engine, call, (state, context) => desireTask(state, { taskGuid, domain, definition }, context));
      },
    ),
    rpc('/v1/tasks/start', { request: 'StartTaskRequest' }, ({ taskGuid, cellId }, call) =>
      decided(engine, call, (state, context) => startTask(state, taskGuid, cellId, context)),
    ),
    rpc('/v1/tasks/cancel', { request: 'TaskGuidRequest' }, ({ taskGuid }, call) =>
      decided(engine, call, (state, context) => cancelTask(state, taskGuid, context)),
    ),
    rpc('/v1/tasks/fail', { request: 'FailTaskRequest' }, ({ taskGuid, failureReason }, call) =>
      decided(engine, call, (state, context) => failTask(state, taskGuid, failureReason, context)),
    ),
    rpc('/v1/tasks/reject', { request: 'RejectTaskRequest' }, ({ taskGuid, rejectionReason }, call) =>
      decided(engine, call, (state, context) => rejectTask(state, taskGuid, { reason: rejectionReason }, context)),
    ),
    rpc(
      '/v1/tasks/complete',
      { request: 'CompleteTaskRequest' },
      ({ taskGuid, cellId, failed, failureReason, result }, call) =>
        decided(engine, call, (state, context) =>
          completeTask(state, { taskGuid, cellId }, { failed, reason: failureReason, result }, context),
        ),
    ),
    rpc('/v1/tasks/resolving', { request: 'TaskGuidRequest' }, ({ taskGuid }, call) =>
      decided(engine, call, (state, context) => answering(undefined, resolveTask(state, taskGuid, context))),
    ),
    rpc('/v1/tasks/delete', { request: 'TaskGuidRequest' }, ({ taskGuid }, call) =>
      decided(engine, call, (state) => deleteTask(state, taskGuid)),
    ),
  ];
}
