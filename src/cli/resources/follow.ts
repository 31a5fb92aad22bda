import { followResources, listResources, type ResourceProgress } from '../../api/resources.js';
import { listEvents } from '../../api/timeline.js';
import type { ApiClient } from '../../client/api-client.js';
import { paint, print, printable } from '../output/style.js';
import { poll, reconnecting } from '../reconnect.js';

/** A change that a removal has stopped takes a moment to end. */
const AT_WORK = ['creating', 'updating', 'replacing', 'deleting'];
const POLL_MS = 100;
const EVENTS_SEARCHED = 200;
/** For a delete that has not begun: a job that uses the resource may run for hours. */
const UNUSED_PATIENCE_MS = 15_000;

/** Shows what the providers and provisioners of an app's last apply do. Throws if they fail. */
export async function followProviders(client: ApiClient, app: string): Promise<void> {
  let after: number | undefined;
  const open = (): AsyncIterable<ResourceProgress> => client.lines(followResources, { app, after });
  for await (const line of reconnecting(open, { reached: true })) {
    if (line.kind !== 'ended') {
      after = line.position;
      const text = printable(line.text);
      print(line.kind === 'step' ? `  ${line.name}: ${text}` : `  ${paint('dim', `${line.name} |`)} ${text}`);
    } else if (line.failure) throw new Error(line.failure.split('\n').map(printable).join('\n'));
  }
}

/** A record also goes without its object, as when another resource has that too. The timeline tells which it was. */
async function fateOf(client: ApiClient, app: string, name: string): Promise<string> {
  const { events } = await client.call(listEvents, { app, limit: EVENTS_SEARCHED }).catch(() => ({ events: [] }));
  const last = events.findLast(({ message }) => message.startsWith(`the resource ${name} (`));
  return last?.type === 'resource-forgotten' ? printable(`forgotten${last.cause ? `; ${last.cause}` : ''}`) : 'deleted';
}

/** Waits for the server to delete these resources, and throws if it cannot. */
export async function awaitDeleted(
  client: ApiClient,
  app: string,
  unwanted: readonly { name: string }[],
): Promise<void> {
  const left = new Set(unwanted.map(({ name }) => name));
  if (left.size === 0) return;
  let activeAtMs = performance.now();
  for await (const { resources: all } of poll(() => client.call(listResources, { app }), POLL_MS)) {
    const resources = all.filter(({ name }) => left.has(name));
    for (const name of left) {
      if (resources.some((resource) => resource.name === name)) continue;
      left.delete(name);
      activeAtMs = performance.now();
      print(`  ${name}: ${await fateOf(client, app, name)}`);
    }
    if (resources.some(({ state }) => AT_WORK.includes(state))) {
      activeAtMs = performance.now();
      continue;
    }
    const failed = resources.filter(({ problem }) => problem);
    if (failed.length > 0) {
      const advice = `Run the command again to retry, or drop a record with: skep resources forget ${app}/${failed[0]!.name}`;
      throw new Error([...failed.map(({ name, problem }) => `${name}: ${printable(problem!)}`), advice].join('\n'));
    }
    const waiting = resources.filter(({ state }) => state === 'unwanted');
    if (waiting.length > 0 && performance.now() - activeAtMs < UNUSED_PATIENCE_MS) continue;
    for (const { name } of waiting) print(`  ${name}: the server deletes it once nothing that runs uses it`);
    return;
  }
}
