// Values that are valid, and that someone may mean, but that more often do something else than their writer expects.
// They are not refused, since a manifest that works must go on working. No warning quotes a value that may be secret.
import { cronWarnings } from './cron-line.js';
import type { Path, Report } from './faults.js';
import { DEFAULT_DEADLINE_MS } from './limits.js';
import type { WrittenJob, WrittenManifest, WrittenService } from './schema.js';

type Work = WrittenService & WrittenJob;

const SET_BY_SKEP = /^CF_INSTANCE_(IP|INTERNAL_IP|PORTS?|ADDR)$/;
/** `{{ secrets.x }}`, `${secrets.x}` and the like. A real reference has been replaced by now. */
const NEAR_REFERENCE = /(?<![${])(?:\{\{|\$\{|\$\()\s{0,9}((?:vars|secrets|services|resources)\.[\w.-]{1,200})/;
const SHELL_OPERATOR = /^(&&|\|\||\||>|>>|<|2>&1)$/;

function checkText(text: string, path: Path, warn: Report): void {
  const reference = NEAR_REFERENCE.exec(text)?.[1];
  if (reference) warn(path, `this stays as it is written; a reference looks like \${{ ${reference} }}`);
}

function checkEnv(env: Record<string, string> = {}, path: Path, warn: Report): void {
  const isKnown = (name: string): boolean => ['PATH', 'HOME', 'PORT'].includes(name) || Object.hasOwn(env, name);
  for (const [name, value] of Object.entries(env)) {
    const at = [...path, 'env', name];
    checkText(value, at, warn);
    if (SET_BY_SKEP.test(name)) warn(at, 'skep sets this variable itself, so this value is not used');
    const named = [...value.matchAll(/\$(\{)?([A-Z_][A-Z\d_]*)(?![a-z])/g)];
    if (named.some(([, brace, variable]) => brace !== undefined || isKnown(variable!))) {
      warn(
        at,
        'a $VARIABLE is not filled in here; use ${{ vars.NAME }} or ${{ secrets.NAME }}, or set it in "command"',
      );
    }
  }
}

function checkCommand(command: string[] | undefined, path: Path, warn: Report): void {
  if (!command) return;
  checkText(command.join(' '), path, warn);
  const [program, ...args] = command;
  // What follows -c or -e is a program in its own right.
  if (args.some((arg) => /^-[a-z]*[ce]$/.test(arg))) return;
  const advice = 'a list runs without a shell; write the command as one string';
  if (/^[^/\s]+\s/.test(program!))
    warn(path, `the first item is the name of the program, spaces and all, since ${advice}`);
  else if (args.some((arg) => SHELL_OPERATOR.test(arg) || /\$[{(]?[A-Z_]{2}/.test(arg))) {
    warn(path, `$VARIABLES, pipes and && reach the program as they are, since ${advice}`);
  }
}

function checkFiles({ files = {} }: Work, path: Path, warn: Report): void {
  const seen = new Set<string>();
  for (const [file, { text }] of Object.entries(files)) {
    const at = [...path, 'files', file];
    checkText(text, at, warn);
    if (/^\.{1,2}\/\S+$/.test(text)) warn(at, 'the file will hold this path as its text; to ship a file, use "source"');
    const plain = file.replace(/(?<=^|\/)\.\//g, '').replace(/\/+/g, '/');
    if (seen.has(plain)) warn(at, 'another key names this file too, and only one of them counts');
    seen.add(plain);
  }
}

function checkSchedule({ schedule, timezone = 'UTC' }: Work, path: Path, warn: Report): void {
  for (const warning of schedule ? cronWarnings(schedule) : []) warn([...path, 'schedule'], warning);
  const [, sign, hours] = /^Etc\/GMT([+-])([1-9]\d?)$/i.exec(timezone) ?? [];
  const advice = 'name a place, such as Europe/London';
  if (sign) warn([...path, 'timezone'], `this is ${hours} h ${sign === '+' ? 'behind' : 'ahead of'} UTC; ${advice}`);
  else if (/^(?!UTC|GMT|CET|EET|WET)[A-Z]{2}T$/i.test(timezone)) {
    warn([...path, 'timezone'], `an abbreviation may stand for another zone, or lack summer time; ${advice}`);
  }
}

function checkWork(work: Work, path: Path, warn: Report): void {
  const { health, rollout, egress = [], routes = [] } = work;
  checkEnv(work.env, path, warn);
  checkCommand(work.command, [...path, 'command'], warn);
  checkText(work.args?.join(' ') ?? '', [...path, 'args'], warn);
  const once = Array.isArray(work.build) ? undefined : work.build;
  if (Array.isArray(work.build)) checkCommand(work.build, [...path, 'build'], warn);
  checkCommand(once?.run, [...path, 'build', 'run'], warn);
  checkCommand(health?.command, [...path, 'health', 'command'], warn);
  checkFiles(work, path, warn);
  checkSchedule(work, path, warn);
  if (
    work.cpu_weight !== undefined &&
    (work.image ?? once?.dockerfile) === undefined &&
    (work.stack ?? 'host') === 'host'
  ) {
    warn([...path, 'cpu_weight'], 'has no effect on a plain process; it needs an "image" or a container "stack"');
  }
  if ((health?.start_timeout ?? 0) > (rollout?.deadline ?? DEFAULT_DEADLINE_MS)) {
    warn(
      [...path, 'health', 'start_timeout'],
      'a rollout reaches its deadline before this; raise "rollout.deadline" too',
    );
  }
  const dns = egress.filter(({ ports }) => ports?.some(([from, to]) => from === 53 && to === 53));
  if (dns.length > 0 && dns.every(({ protocol }) => protocol === 'tcp')) {
    warn([...path, 'egress'], 'port 53 is open only for TCP, and DNS asks over UDP; add a rule with "protocol: udp"');
  }
  if (egress.some(({ to }) => to === '0.0.0.0' || to === '::')) {
    warn(
      [...path, 'egress'],
      '0.0.0.0 and :: are single addresses that no host has; to allow every address, write 0.0.0.0/0 or ::/0',
    );
  }
  if (routes.some((route) => 'host' in route && /^(true|false|yes|no|none)$/.test(route.host))) {
    warn([...path, 'routes'], 'this word is taken for a host name; name a host, or leave "routes" out');
  }
  for (const key of ['protocol', 'keep_alive'] as const) {
    if (work[key] !== undefined && !routes.some((route) => 'host' in route))
      warn([...path, key], 'has no effect without a host name in "routes"');
  }
  if (routes.some((route) => 'host' in route && /\/:|[{(^]/.test(route.path ?? ''))) {
    warn([...path, 'routes'], 'a path is a plain prefix, without parameters or patterns');
  }
}

export function findWarnings({ env, services = {}, jobs = {} }: WrittenManifest, warn: Report): void {
  checkEnv(env, [], warn);
  for (const [name, job] of Object.entries(jobs)) checkWork(job, ['jobs', name], warn);
  for (const [name, service] of Object.entries(services)) checkWork(service, ['services', name], warn);
  const overruled = Object.entries(services).find(([, { port }]) => port !== undefined && String(port) !== env?.PORT);
  if (env?.PORT !== undefined && overruled) {
    warn(['env', 'PORT'], `${overruled[0]} does not get this value, since skep sets PORT from its "port"`);
  }
}
