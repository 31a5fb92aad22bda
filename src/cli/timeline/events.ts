import { type Event, type EventFilter, followEvents, type Level, listEvents } from '../../api/timeline.js';
import { ApiClient, UnreachableError } from '../../client/api-client.js';
import type { Target } from '../../client/target.js';
import { outputDrained } from '../apps/log-reader.js';
import { note, paint, print, printable } from '../output/style.js';
import { parseTime } from '../parse-time.js';
import { reconnecting } from '../reconnect.js';
import { parseSubject } from '../subject.js';
import { UsageError } from '../usage-error.js';

export interface EventsOptions {
  cell?: string;
  level?: Level;
  since?: string;
  until?: string;
  limit?: string;
  follow?: boolean;
  json?: boolean;
}

const DEFAULT_LIMIT = 100;
const MAX_LIMIT = 10_000;

function parseLimit({ limit, since }: EventsOptions): number {
  if (limit === undefined) return since === undefined ? DEFAULT_LIMIT : MAX_LIMIT;
  if (!/^\d+$/.test(limit)) throw new UsageError(`--limit takes a whole number, not "${limit}"`);
  return Math.min(Number(limit), MAX_LIMIT);
}

function subjectOf({
  app,
  name,
  revision,
  processGuid,
  index,
  taskGuid,
  cellId,
  routerName,
  serverName,
}: Event): string {
  if (routerName !== undefined) return `router ${routerName}`;
  if (serverName !== undefined) return `server ${serverName}`;
  const work = name ? `${app}/${name}` : app;
  if (taskGuid !== undefined) return app ? `${work} (run ${taskGuid.slice(0, 8)})` : `task ${taskGuid}`;
  if (processGuid === undefined) return work ?? (cellId === undefined ? 'cluster' : `cell ${cellId}`);
  const instance = index === undefined ? '' : `/${index}`;
  return app ? `${work}${instance} (revision ${revision})` : `lrp ${processGuid}${instance}`;
}

function describe(event: Event): string {
  // Swedish dates are ISO's, in local time.
  const time = new Date(event.time).toLocaleString('sv');
  const text = printable(
    `${event.message}${event.cause ? `: ${event.cause}` : ''}${event.by ? ` (by ${event.by})` : ''}`,
  );
  return [
    `${paint('dim', time)}  ${paint('bold', printable(subjectOf(event)))}  ${event.level === 'problem' ? paint('red', text) : text}`,
    ...(event.lastLines ?? []).map((line) => `${' '.repeat(time.length)}  | ${printable(line)}`),
  ].join('\n');
}

/** Resumes after the last event that it gave, so a restart or a failover loses and repeats none. */
function following(client: ApiClient, filter: EventFilter, lastId: number): AsyncGenerator<Event> {
  let after = lastId;
  async function* open(): AsyncGenerator<Event> {
    for await (const event of client.lines(followEvents, { ...filter, after })) {
      after = event.id;
      yield event;
    }
    throw new UnreachableError('the server ended the stream');
  }
  return reconnecting(open, { reached: true });
}

export async function events(target: Target, subject: string | undefined, options: EventsOptions): Promise<void> {
  const { cell, level, follow, json } = options;
  if (follow && options.until) throw new UsageError('--follow and --until do not go together');
  const filter: EventFilter = {
    ...(subject === undefined ? {} : parseSubject(subject)),
    ...{ cell, level, since: parseTime('--since', options.since), until: parseTime('--until', options.until) },
  };
  if (filter.since && filter.until && filter.since > filter.until) {
    throw new UsageError('--since is later than --until. A duration counts back from now, as in --since 2h --until 1h');
  }
  const show = (event: Event): void => print(json ? JSON.stringify(event) : describe(event));
  const client = new ApiClient(target);
  const listed = await client.call(listEvents, { ...filter, limit: parseLimit(options) });
  const further = listed.events.length < MAX_LIMIT ? '--limit shows more' : '--until shows earlier ones';
  if (listed.more && listed.events.length > 0) note(`the last ${listed.events.length} events; ${further}`);
  listed.events.forEach(show);
  if (!follow) return listed.events.length === 0 && !listed.more ? note('no events match') : undefined;
  note('following events; press Ctrl-C to stop');
  for await (const event of following(client, filter, listed.lastId)) {
    show(event);
    await outputDrained();
  }
}
