import { type Event, followEvents } from '../../api/apps/events.js';
import { ApiClient, UnreachableError } from '../../client/api-client.js';
import type { Target } from '../../client/target.js';
import { splitLines } from '../../platform/lines.js';
import { note, paint, print, printable } from '../output/style.js';
import { outputDrained } from './log-reader.js';
import { reconnecting } from './reconnect.js';
import { parseSubject } from './subject.js';

function subjectOf({ app, name, revision, processGuid, index, taskGuid, cellId }: Event): string {
  if (taskGuid !== undefined) return app ? `${app}/${name} (run ${taskGuid.slice(0, 8)})` : `task ${taskGuid}`;
  if (processGuid === undefined) return app ?? `cell ${cellId}`;
  const instance = index === undefined ? '' : `/${index}`;
  return app ? `${app}/${name}${instance} (revision ${revision})` : `lrp ${processGuid}${instance}`;
}

function describe(event: Event): string {
  const clock = new Date(event.time).toTimeString().slice(0, 'hh:mm:ss'.length);
  const message = printable(event.message);
  const isBad = /-(crashed|failed|lost|unplaced)$/.test(event.type);
  return [
    `${paint('dim', clock)}  ${paint('bold', printable(subjectOf(event)))}  ${isBad ? paint('red', message) : message}`,
    ...(event.lastLines ?? []).map((line) => `          | ${printable(line)}`),
  ].join('\n');
}

export async function events(target: Target, subject: string | undefined, { json }: { json?: boolean }): Promise<void> {
  const client = new ApiClient(target);
  const { app, name } = subject === undefined ? { app: undefined, name: undefined } : parseSubject(subject);

  /** Yields `undefined` first, once the server is listening. */
  async function* open(): AsyncGenerator<Event | undefined> {
    const response = await client.open(followEvents, { app });
    yield undefined;
    try {
      for await (const line of splitLines(response)) if (line !== '') yield JSON.parse(line) as Event;
    } catch (cause) {
      throw new UnreachableError('lost the connection to the server', { cause });
    }
    throw new UnreachableError('the server ended the stream, since it was read too slowly');
  }

  let greeting = 'following events; press Ctrl-C to stop';
  for await (const event of reconnecting(open, { reached: false })) {
    if (!event) note(greeting);
    else if (name === undefined || event.name === name) print(json ? JSON.stringify(event) : describe(event));
    greeting = 'following again; what happened meanwhile is not shown';
    await outputDrained();
  }
}
