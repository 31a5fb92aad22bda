import type { BbsClient } from '../client/bbs/bbs-client.js';
import { ConnectionError } from '../client/bbs/errors.js';
import { type Task, Task_State } from '../model/schemas.js';
import { validate } from '../model/validate.js';
import { retry } from '../platform/retry.js';
import { field, UNKNOWN } from '../plugin/index.js';
import { alreadyExists, isRefusal, resource, unlessMissing } from './connection.js';
import { Definitions } from './definitions.js';

const PAUSES = { firstMs: 50, longestMs: 1000 };
/** As long as a restart or a failover may take. */
const OUTAGE_PATIENCE_MS = 5 * 60_000;
/** The `state` of a task that succeeded and has since been deleted, as a server does after two minutes. */
const GONE = 'Gone';

const definitions = new Definitions('TaskDefinition', ['task_guid', 'domain']);

const hasEnded = ({ state }: Task): boolean => state === Task_State.Completed || state === Task_State.Resolving;

function outcomeOf(task: Task): { state: string; failed: boolean; failure_reason: string; result: string } {
  return {
    state: Task_State[task.state],
    failed: task.failed,
    failure_reason: task.failureReason,
    result: task.result,
  };
}

/** Events come first, because a task with a completion callback is deleted as soon as it has ended. */
async function awaitEnd(bbs: BbsClient, guid: string, signal: AbortSignal): Promise<Task> {
  const events = bbs.taskEvents({ signal });
  try {
    await events.ready;
    const task = await unlessMissing(bbs.task(guid, { signal }));
    if (task && hasEnded(task)) return task;
    if (!task) throw new Error(`the task ${guid} was deleted before its result was seen`);
    for await (const { data } of events) {
      if ('after' in data && data.after?.taskGuid === guid && hasEnded(data.after)) return data.after;
    }
    throw new ConnectionError('the server ended the event stream');
  } finally {
    events.close();
  }
}

function awaitEndPatiently(bbs: BbsClient, guid: string, signal: AbortSignal): Promise<Task> {
  return retry(() => awaitEnd(bbs, guid, signal), {
    signal,
    pauses: PAUSES,
    shouldRetry: (error, { pausedMs }) => error instanceof ConnectionError && pausedMs < OUTAGE_PATIENCE_MS,
  });
}

/** Each step is refused if the task is past it already. */
async function discard(bbs: BbsClient, guid: string): Promise<void> {
  const unlessPast = (error: unknown): void => {
    if (!isRefusal(error, 'InvalidStateTransition') && !isRefusal(error, 'ResourceNotFound')) throw error;
  };
  await bbs.cancelTask(guid).catch(unlessPast);
  await bbs.resolveTask(guid).catch(unlessPast);
  await unlessMissing(bbs.deleteTask(guid));
}

export const taskResource = resource({
  schema: {
    task_guid: field.string({ required: true }),
    domain: field.string({ required: true }),
    definition: field.string({
      required: true,
      validate: (text) => definitions.faultIn(text),
      description: 'The task definition, as BBS JSON.',
    }),
    state: field.string({ computed: true, description: `Pending, Running, Completed, Resolving or ${GONE}.` }),
    failed: field.bool({ computed: true }),
    failure_reason: field.string({ computed: true }),
    result: field.string({ computed: true, description: 'The content of its result_file.' }),
    fingerprint: field.string({ computed: true, description: "Of the server's copy of the definition." }),
  },

  validate({ task_guid: taskGuid, domain, definition }) {
    const error = validate('DesireTaskRequest', { taskGuid, domain, taskDefinition: definitions.parse(definition) });
    if (error) throw error;
  },

  plan({ prior, planned }) {
    if (prior?.failed) return { failed: UNKNOWN } as const;
    return prior && definitions.same(prior.definition, planned.definition) ? { definition: prior.definition } : {};
  },

  async create({ task_guid: id, domain, definition }, { client: { bbs }, signal, save }) {
    await bbs.desireTask({ taskGuid: id, domain, taskDefinition: definitions.parse(definition) }).catch((error) => {
      throw isRefusal(error, 'ResourceExists') ? alreadyExists(`the task ${id}`, 'skep_task', id) : error;
    });
    save({ id });
    const task = await awaitEndPatiently(bbs, id, signal).catch(async (error: unknown) => {
      if (!signal.aborted) throw error;
      await bbs.cancelTask(id);
      throw new Error(`the task ${id} was cancelled`);
    });
    const made = { id, ...outcomeOf(task), fingerprint: definitions.fingerprint(task.taskDefinition!) };
    save(made);
    if (task.failed) throw new Error(`the task ${id} failed: ${task.failureReason}`);
    return made;
  },

  async read(state, { client, signal }) {
    const task = await unlessMissing(client.bbs.task(state.id, { signal }));
    // Forgetting a task that succeeded would run it again at every apply.
    if (!task) return !state.failed && ['Completed', 'Resolving', GONE].includes(state.state) ? { state: GONE } : null;
    const fingerprint = definitions.fingerprint(task.taskDefinition!);
    const definition = fingerprint === state.fingerprint ? state.definition : definitions.format(task.taskDefinition!);
    return { task_guid: task.taskGuid, domain: task.domain, definition, fingerprint, ...outcomeOf(task) };
  },

  delete: ({ id }, { client }) => discard(client.bbs, id),
  import: (id) => ({ id }),
});
