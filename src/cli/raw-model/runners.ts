// Each prints what Diego's cfdot prints: one JSON value to a line, and nothing for a write.
import { once } from 'node:events';
import type { BbsClient } from '../../client/bbs/bbs-client.js';
import type { EventStream } from '../../client/bbs/event-stream.js';
import { parseDurationMs } from '../../manifest/units.js';
import { BbsError } from '../../model/errors.js';
import { EVENT_MESSAGES } from '../../model/events.js';
import { toJSON } from '../../model/json.js';
import type { Message, MessageName } from '../../model/messages.js';
import { Task_State } from '../../model/schemas.js';
import { confirm } from '../output/confirm.js';
import { UsageError } from '../usage-error.js';
import { readSpec } from './spec.js';

interface Options {
  domain?: string;
  cellId?: string;
  index?: number;
  ttl?: string;
  yes?: boolean;
}

async function printLine(line: string): Promise<void> {
  if (!process.stdout.write(`${line}\n`)) await once(process.stdout, 'drain');
}

async function print<Name extends MessageName>(type: Name, records: Message<Name>[]): Promise<void> {
  for (const record of records) await printLine(toJSON<MessageName>(type, record));
}

async function follow(stream: EventStream): Promise<void> {
  await stream.ready;
  process.stderr.write('skep: following events\n');
  for await (const { type, data } of stream) {
    await printLine(`{"type":"${type}","data":${toJSON(EVENT_MESSAGES[type], data)}}`);
  }
  throw new Error('the server ended the event stream');
}

/** The API's text does not say what was not found. */
async function about<Result>(subject: string, call: Promise<Result>): Promise<Result> {
  try {
    return await call;
  } catch (error) {
    if (!(error instanceof BbsError) || error.constructor !== BbsError) throw error;
    throw new Error(`${subject}: ${error.message} (${error.type})`, { cause: error });
  }
}

export async function listLrps(client: BbsClient, { domain }: Options): Promise<void> {
  await print('DesiredLRP', await client.desiredLrps({ domain }));
}

export async function getLrp(client: BbsClient, guid: string): Promise<void> {
  await print('DesiredLRP', [await about(`LRP ${guid}`, client.desiredLrp(guid))]);
}

export async function createLrp(client: BbsClient, spec: string): Promise<void> {
  const lrp = await readSpec('DesiredLRP', spec);
  await about(`LRP ${lrp.processGuid}`.trim(), client.desireLrp(lrp));
}

export async function updateLrp(client: BbsClient, guid: string, spec: string): Promise<void> {
  await about(`LRP ${guid}`, client.updateDesiredLrp(guid, await readSpec('DesiredLRPUpdate', spec)));
}

export async function deleteLrp(client: BbsClient, guid: string, options: Options): Promise<void> {
  await confirm(`Remove the LRP ${guid} and stop its instances?`, options);
  await about(`LRP ${guid}`, client.removeDesiredLrp(guid));
}

export async function listInstances(
  client: BbsClient,
  processGuid: string | undefined,
  options: Options,
): Promise<void> {
  const { domain, cellId, index } = options;
  await print('ActualLRP', await client.actualLrps({ processGuid, domain, cellId, index }));
}

export async function retireInstance(client: BbsClient, guid: string, index: number, options: Options): Promise<void> {
  const [instance] = guid ? await client.actualLrps({ processGuid: guid, index }) : [];
  if (!instance?.actualLrpKey) throw new Error(`LRP ${guid} has no instance ${index}`);
  await confirm(`Stop instance ${index} of ${guid}?`, options);
  await about(`LRP ${guid}`, client.retireActualLrp(instance.actualLrpKey));
}

export async function listSchedulingInfos(client: BbsClient, { domain }: Options): Promise<void> {
  await print('DesiredLRPSchedulingInfo', await client.schedulingInfos({ domain }));
}

export function followLrps(client: BbsClient, { cellId }: Options): Promise<void> {
  return follow(client.lrpEvents({ cellId }));
}

export async function listTasks(client: BbsClient, { domain, cellId }: Options): Promise<void> {
  await print('Task', await client.tasks({ domain, cellId }));
}

export async function getTask(client: BbsClient, guid: string): Promise<void> {
  await print('Task', [await about(`task ${guid}`, client.task(guid))]);
}

export async function createTask(client: BbsClient, spec: string): Promise<void> {
  const { taskGuid, domain, taskDefinition } = await readSpec('Task', spec);
  await about(`task ${taskGuid}`.trim(), client.desireTask({ taskGuid, domain, taskDefinition }));
}

export async function cancelTask(client: BbsClient, guid: string, options: Options): Promise<void> {
  await confirm(`Cancel the task ${guid}?`, options);
  await about(`task ${guid}`, client.cancelTask(guid));
}

export async function deleteTask(client: BbsClient, guid: string, options: Options): Promise<void> {
  const { state } = await about(`task ${guid}`, client.task(guid));
  if (state === Task_State.Pending || state === Task_State.Running) {
    throw new Error(`task ${guid} is ${Task_State[state].toLowerCase()}: cancel it first, or wait until it completes`);
  }
  await confirm(`Delete the task ${guid} and its result?`, options);
  if (state === Task_State.Completed) await about(`task ${guid}`, client.resolveTask(guid));
  await about(`task ${guid}`, client.deleteTask(guid));
}

export function followTasks(client: BbsClient): Promise<void> {
  return follow(client.taskEvents());
}

export async function listDomains(client: BbsClient): Promise<void> {
  for (const domain of await client.domains()) await printLine(JSON.stringify(domain));
}

export async function setDomain(client: BbsClient, name: string, { ttl = '0' }: Options): Promise<void> {
  // Rounded up, because 0 means for ever.
  const seconds = /^\d+$/.test(ttl) ? Number(ttl) : Math.ceil((parseDurationMs(ttl) ?? NaN) / 1000);
  if (!(seconds < 2 ** 32)) throw new UsageError(`--ttl takes a duration such as 90s or 1h, not "${ttl}"`);
  await client.upsertDomain(name, seconds);
}
