// How skep tells that a service works, which a rollout and `depends_on` both wait for.
import { DEFAULT_DEADLINE_MS } from '../manifest/limits.js';
import { type Context, type Draft, type Fields, literal } from './draft.js';
import { countAt, flagAt, isList, type Node, nodeAt, refuse, textAt, textOf, textsIn } from './nodes.js';
import { exposedBy, type Port } from './ports.js';
import { durationMsOf, formatDuration } from './units.js';

const DOCKER_DEFAULTS = { intervalMs: 30_000, timeoutMs: 30_000, retries: 3 };
const LEAST_START_MS = 60_000;
/** For a service without a check of its own, which Docker would let start for ever. */
const GUESSED_START_MS = 5 * 60_000;

/** These run a server for their own set-up first, which takes no TCP connection but passes their usual checks. */
const DATABASE_PORTS: [image: RegExp, port: number][] = [
  [/(^|\/)(postgres|postgis|pgvector|timescaledb)(:|@|$)/, 5432],
  [/(^|\/)(mysql|mariadb|percona)(:|@|$)/, 3306],
  [/(^|\/)mongo(:|@|$)/, 27_017],
];
/** PostgreSQL listens before it takes queries. Only the official image is sure to have the program that tells. */
const OFFICIAL_POSTGRES = /^(docker\.io\/)?(library\/)?postgres(:|@|$)/;
const POSTGRES_CHECK = 'pg_isready -q -h 127.0.0.1 -U "${POSTGRES_USER:-postgres}" -d postgres';
/** Debuggers and asset servers such as Vite's, which listen only in some modes. */
const SOMETIMES_OPEN = new Set([2345, 3035, 3036, 5005, 5173, 5678, 5858, 9003, 9229, 9230, 24_678, 35_729]);

/** Only where nothing suggests that the server has another port, or that the image runs as a client. */
function databasePortOf(draft: Draft): number | undefined {
  const [, port] = DATABASE_PORTS.find(([image]) => image.test(textAt(draft.service, 'image') ?? '')) ?? [];
  const { args = [], command, mounts = {} } = draft.fields as Record<string, object | undefined>;
  const [first = '-'] = args as string[];
  const isServer = !command && /^(-|(postgres|mysqld|mariadbd|mongod)$)/.test(first);
  const mayDiffer =
    /port|-p\b|config|socket|networking|listen|bind/i.test((args as string[]).join(' ')) ||
    Object.keys(mounts).some((path) => /^\/etc\/|\.(cnf|conf)$/.test(path)) ||
    ['PGPORT', 'MYSQL_TCP_PORT'].some((name) => draft.variables.has(name));
  return isServer && !mayDiffer ? port : undefined;
}

/** A port on which the service must listen for the file to make sense. A wrong guess would fail a service that works. */
function certainPortOf(draft: Draft, ports: readonly Port[], isAwaited: boolean): number | undefined {
  const tcp = ports.filter(({ protocol, target }) => protocol === 'tcp' && !SOMETIMES_OPEN.has(target));
  const targets =
    tcp.length > 0 || !(isAwaited || draft.at('x-skep', 'routes')) ? tcp.map(({ target }) => target) : exposedBy(draft);
  return (
    tcp.find(({ published }) => published === 80)?.target ?? (new Set(targets).size === 1 ? targets[0] : undefined)
  );
}

/** Null if the file turns checks off. */
function testIn(check: Node | undefined): string | string[] | null | undefined {
  const test = nodeAt(check, 'test');
  if (flagAt(check, 'disable')) return null;
  if (!test) return undefined;
  if (!isList(test.value)) return literal(textOf(test));
  const [kind, ...words] = test.value.map(textOf).map(literal);
  if (kind === 'CMD') return words;
  // Docker hands further words to the shell as $0, $1 and so on.
  if (kind === 'CMD-SHELL') return words.length > 1 ? ['/bin/sh', '-c', ...words] : words.join('');
  return kind === 'NONE'
    ? null
    : kind === undefined
      ? undefined
      : refuse(test, 'must start with "CMD", "CMD-SHELL" or "NONE"');
}

function timingOf(check: Node | undefined): { fields: Fields; startMs: number } {
  const intervalMs = durationMsOf(nodeAt(check, 'interval')) || DOCKER_DEFAULTS.intervalMs;
  const timeoutMs = durationMsOf(nodeAt(check, 'timeout')) || DOCKER_DEFAULTS.timeoutMs;
  const failures = Math.min(countAt(check, 'retries') || DOCKER_DEFAULTS.retries, 1000);
  const startMs = (durationMsOf(nodeAt(check, 'start_period')) ?? 0) + failures * (intervalMs + timeoutMs);
  return {
    fields: { interval: formatDuration(intervalMs), timeout: formatDuration(timeoutMs), failures },
    startMs: Math.max(startMs, LEAST_START_MS),
  };
}

/** `awaited` is the strictest condition under which another service depends on it. */
export function translateHealth(
  draft: Draft,
  ports: readonly Port[],
  awaited: string | undefined,
  { findings }: Context,
): void {
  const check = draft.at('healthcheck');
  if (draft.isJob) return void (check && findings.skipped.add('the health checks of jobs'));
  if (draft.at('x-skep', 'health')) return;
  const command = testIn(check);
  if (command === null) return;
  const { fields, startMs } = timingOf(check);
  const port = databasePortOf(draft);
  let allowedMs = startMs;
  if (command) draft.set('health', { command, tcp: port, ...fields, start_timeout: formatDuration(startMs) }, check);
  else if (textsIn(check).length > 0 || awaited === 'service_healthy') {
    // What the file leaves out is the image's to say.
    const given = Object.entries(fields).filter(([key]) => nodeAt(check, key === 'failures' ? 'retries' : key));
    draft.set(
      'health',
      {
        image: true,
        ...Object.fromEntries(given),
        start_timeout: nodeAt(check, 'start_period') && formatDuration(startMs),
      },
      check,
    );
  } else {
    const tcp = draft.at('x-skep', 'port') ? undefined : (port ?? certainPortOf(draft, ports, awaited !== undefined));
    allowedMs = GUESSED_START_MS;
    const isAsked = port && awaited && OFFICIAL_POSTGRES.test(textAt(draft.service, 'image') ?? '');
    draft.set(
      'health',
      tcp && { ...(isAsked ? { command: POSTGRES_CHECK } : {}), tcp, start_timeout: formatDuration(allowedMs) },
      draft.at('ports') ?? draft.at('expose'),
    );
  }
  if (allowedMs > DEFAULT_DEADLINE_MS)
    draft.set('rollout', { deadline: formatDuration(allowedMs + LEAST_START_MS) }, check);
}
