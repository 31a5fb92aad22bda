// The servers that share a database, as the active one has seen them. A server on SQLite is alone, and keeps no record.
import * as z from 'zod';
import type { Level } from '../../api/timeline.js';
import { accept, type Context, type Decision, refuse, together } from '../decision.js';
import { noting } from '../notes.js';
import type { State } from '../state/state.js';
import { Table } from '../state/table.js';
import { isoTime } from '../time.js';

/** Servers without a lasting data folder come back under new names. */
const MAX_GONE = 20;

const knownServer = z.object({
  /** A standby of the first release tells none, and has another name after each start. */
  url: z.string().optional(),
  status: z.enum(['active', 'standby', 'stopped', 'lost']),
  since: z.string(),
  /** For one that was lost while it was active: who took over. */
  successor: z.string().optional(),
});
export type KnownServer = Readonly<z.infer<typeof knownServer>>;

/** By name. */
export const servers = new Table<KnownServer>('server', knownServer);

export interface ServerName {
  readonly name: string;
  readonly url?: string;
}

const isGone = ({ status }: KnownServer): boolean => status === 'stopped' || status === 'lost';

function put(state: State, name: string, after: KnownServer | undefined, event?: [string, Level, string]): Decision {
  const decision = accept([servers.put(state, name, after)]);
  if (!event) return decision;
  const [type, level, message] = event;
  return noting({ type: `server-${type}`, level, message, serverName: name }, decision);
}

/** The decision of a server that has begun to serve. */
export function becomeActive(state: State, { name, url }: ServerName, { nowNs }: Context): Decision {
  const [known, since] = [servers.get(state, name), isoTime(nowNs)];
  if (known?.status === 'active' && known.url === url) return accept();
  const others = [...servers.all(state)].filter(([other]) => other !== name);
  const active: KnownServer = { url, status: 'active', since };
  const [lostName, lost] = others.find(([, { status }]) => status === 'active') ?? [];
  if (lostName !== undefined && lost) {
    return together([
      put(state, lostName, { url: lost.url, status: 'lost', since, successor: name }, ['lost', 'problem', 'is lost']),
      put(state, name, active, ['took-over', 'problem', `took over from ${lostName}`]),
    ]);
  }
  return put(state, name, active, known?.status === 'standby' ? ['took-over', 'change', 'took over'] : undefined);
}

/** So that whoever takes over knows that it was meant to. */
export function stepDown(state: State, name: string, { nowNs }: Context): Decision {
  const known = servers.get(state, name);
  if (!known || ![...servers.all(state).values()].some(({ status }) => status === 'standby')) return accept();
  const stopped: KnownServer = { url: known.url, status: 'stopped', since: isoTime(nowNs) };
  return put(state, name, stopped, ['stopped', 'change', 'is shutting down']);
}

/** `standbys` are all that the active server sees. */
export function seeStandbys(state: State, standbys: readonly ServerName[], { nowNs }: Context): Decision {
  const since = isoTime(nowNs);
  const seen = new Map(standbys.map(({ name, url }) => [name, url]));
  const decisions: Decision[] = [];
  for (const [name, url] of seen) {
    const known = servers.get(state, name);
    if (known?.status === 'active' || (known?.status === 'standby' && known.url === url)) continue;
    decisions.push(put(state, name, { url, status: 'standby', since }, ['standby', 'change', 'stands by']));
  }
  const others = [...servers.all(state)].filter(([name, { status }]) => status !== 'active' && !seen.has(name));
  const active = [...servers.all(state).values()].filter(({ status }) => status === 'active');
  const taken = new Set([...seen.values(), ...active.map(({ url }) => url)]);
  others.sort(([, a], [, b]) => Date.parse(b.since) - Date.parse(a.since));
  for (const [at, [name, known]] of others.entries()) {
    // Another server at its address is its replacement.
    if (known.url === undefined || taken.has(known.url) || at >= MAX_GONE) decisions.push(put(state, name, undefined));
    else if (!isGone(known))
      decisions.push(put(state, name, { url: known.url, status: 'lost', since }, ['lost', 'problem', 'is lost']));
  }
  return together(decisions);
}

/** For a store that has been restored into SQLite. */
export function forgetServers(state: State): Decision {
  return together([...servers.all(state).keys()].map((name) => put(state, name, undefined)));
}

export function removeServer(state: State, name: string): Decision {
  const known = servers.get(state, name);
  if (!known) return refuse('ResourceNotFound', `there is no server "${name}" to remove; \`skep servers\` lists them`);
  if (!isGone(known)) return refuse('ResourceConflict', `the server ${name} is running: stop it, and then remove it`);
  return put(state, name, undefined, ['removed', 'change', 'removed']);
}
