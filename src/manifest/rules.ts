// Faults of chosen keys, and of values taken together. They are sought in the manifest as written, whatever else is
// wrong with it, so that one reading finds every fault.
import { checkBuild, hasDockerfile } from './build.js';
import { isMapping, type Mapping, mappingIn, type Value } from './mapping.js';
import { type Path, quote, type Report } from './faults.js';
import { isUnset } from './fields.js';
import { checkMounts } from './mounts.js';
import { NAME_PATTERN, NAME_RULE, SECRET_NAME_PATTERN, SECRET_NAME_RULE } from './names.js';
import { checkOrdering } from './ordering.js';
import { PER_CELL } from './instances.js';

/** Says what is wrong with a `source`, if anything. */
export type CheckSource = (source: string) => string | undefined;

const STARTS_AT_HOME = /^(~|\$HOME|\$\{HOME\})(\/|$)/;
const NO_HOME = '"~" and $HOME are not filled in; write the path itself, which may be relative to the working folder';
/** `SOURCE:TARGET` or `TARGET:MODE`, as Docker has them. */
const DOCKER_MOUNT = /:(\/|(ro|rw|z|Z|cached|delegated|nocopy)(,|$))/;

function listIn(value: Value | undefined): Value[] {
  return isUnset(value) ? [] : Array.isArray(value) ? value : [value!];
}

function checkKeys(value: Value | undefined, path: Path, pattern: RegExp, cause: string, report: Report): void {
  for (const key of Object.keys(mappingIn(value))) if (!pattern.test(key)) report([...path, key], cause);
}

function checkEnv(env: Value | undefined, path: Path, report: Report): void {
  checkKeys(env, path, /^[^\s=\0]+$/, 'the name of a variable cannot hold spaces or "="', report);
}

function checkFiles(files: Value | undefined, path: Path, report: Report): void {
  for (const file of Object.keys(mappingIn(files))) {
    const parts = file.split('/');
    if (STARTS_AT_HOME.test(file)) report([...path, file], NO_HOME);
    else if (parts.includes('..')) report([...path, file], 'the path of a file cannot contain ".."');
    else if (['', '.'].includes(parts.at(-1)!) || file.includes('\0')) report([...path, file], 'must name a file');
  }
}

function hasImage(work: Mapping): boolean {
  return !isUnset(work.image) || hasDockerfile(work);
}

function isPlain(work: Mapping): boolean {
  return !hasImage(work) && (isUnset(work.stack) || work.stack === 'host');
}

function asksImage({ image }: Mapping): boolean {
  return typeof image === 'string' && /^(true|yes|on)$/i.test(image.trim());
}

function checkContainer(work: Mapping, path: Path, report: Report): void {
  const has = (key: string): boolean => !isUnset(work[key]);
  if (!has('command') && !hasImage(work)) report([...path, 'command'], 'is required, unless there is an "image"');
  if (has('image') && has('stack')) report([...path, 'stack'], 'cannot go with "image"; choose one of them');
  if (has('image_credentials') && !hasImage(work)) report([...path, 'image_credentials'], 'needs an "image"');
  if (has('args') && has('command') && !Array.isArray(work.command)) {
    report([...path, 'args'], 'cannot follow a "command" that is a line for the shell; write them into that line');
  }
  if (asksImage(mappingIn(work.health)) && !hasImage(work)) report([...path, 'health', 'image'], 'needs an "image"');
  if (typeof work.workdir === 'string' && STARTS_AT_HOME.test(work.workdir)) report([...path, 'workdir'], NO_HOME);
  if (isPlain(work) && typeof work.user === 'string' && work.user.includes(':')) {
    report([...path, 'user'], 'can name a group only with an "image" or a container "stack"');
  }
  for (const key of isPlain(work) ? ['egress', 'cpus', 'shm_size', 'workdir'].filter(has) : []) {
    const why =
      key === 'workdir' ? 'a plain process runs in a folder of its own' : 'plain processes cannot be confined';
    report([...path, key], `needs an "image" or a container "stack", since ${why}`);
  }
  for (const key of isPlain(work) ? ['mounts', 'tmpfs', 'ports', 'hostname'].filter(has) : []) {
    report([...path, key], 'needs an "image" or a container "stack"');
  }
}

function checkVolumes(service: Mapping, path: Path, report: Report): void {
  const { volumes, instances, rollout } = service;
  const entries = Object.entries(mappingIn(volumes));
  if (entries.length === 0) return;
  checkKeys(volumes, [...path, 'volumes'], NAME_PATTERN, `is not a valid name: ${NAME_RULE}`, report);
  const taken = new Set<string>();
  for (const [name, written] of entries) {
    if (typeof written !== 'string') continue;
    const parts = written
      .trim()
      .split('/')
      .filter((part) => part !== '' && part !== '.');
    const at = [...path, 'volumes', name];
    if (parts.length === 0 || parts.includes('..')) report(at, 'must name a folder, without ".."');
    else if (STARTS_AT_HOME.test(written.trim())) report(at, NO_HOME);
    else if (DOCKER_MOUNT.test(written.trim())) report(at, 'must be only the folder, without a source or a mode');
    else if (isPlain(service) && written.trim().startsWith('/')) report(at, 'must be relative on the host stack');
    else if (taken.has(parts.join('/'))) report(at, 'another volume has this path');
    taken.add(parts.join('/'));
  }
  const cause = 'a service with "volumes" never has two copies';
  const varies = isMapping(instances) || (typeof instances === 'string' && instances.trim().toLowerCase() === PER_CELL);
  if (varies || Number(instances) > 1) report([...path, 'instances'], `must be 0 or 1, since ${cause}`);
  for (const key of ['surge', 'canaries']) {
    if (Number(mappingIn(rollout)[key]) > 0) report([...path, 'rollout', key], `must be 0, since ${cause}`);
  }
}

function checkBackup({ backup, volumes }: Mapping, path: Path, report: Report): void {
  if (!isMapping(backup)) return;
  const at = [...path, 'backup'];
  if (Object.keys(mappingIn(volumes)).length === 0) report(at, 'needs "volumes" on the service');
  if (!isUnset(backup.timezone) && isUnset(backup.schedule)) report([...at, 'timezone'], 'needs a "schedule"');
  if (!isUnset(backup.max_pause) && !isUnset(backup.command))
    report([...at, 'max_pause'], 'cannot go with "command", since a command does not pause the service');
}

function checkJob(job: Mapping, path: Path, report: Report): void {
  for (const key of ['timezone', 'overlap']) {
    if (!isUnset(job[key]) && isUnset(job.schedule)) report([...path, key], 'needs a "schedule"');
  }
}

function checkHealth(service: Mapping, path: Path, report: Report): void {
  const { port, ports, health } = service;
  const [checks, at] = [mappingIn(health), [...path, 'health']];
  const kinds = ['http', 'tcp', 'command'].filter((kind) => !isUnset(checks[kind]));
  if (asksImage(checks)) kinds.push('image');
  // A container has an address of its own, at which any port can be tried.
  const namesPort = Number(checks.tcp) > 0 && Number(checks.tcp) <= 65_535 && !isPlain(service);
  if (kinds.length > 1 && !(namesPort && kinds.join() === 'tcp,command')) {
    report(at, `takes one kind of check, but has ${kinds.join(' and ')}`);
  }
  if (!isUnset(checks.host) && !kinds.includes('http')) report([...at, 'host'], 'needs "http"');
  if (namesPort) return;
  if (isUnset(port) && listIn(ports).length > 0 && kinds.includes('http')) return;
  if (isUnset(port)) {
    if (isMapping(health) && !kinds.includes('command') && !kinds.includes('image')) {
      report(at, 'needs a "port" on the service to check, or a "command"');
    }
  } else if (Number(checks.tcp) > 0 && Number(checks.tcp) !== Number(port)) {
    report([...at, 'tcp'], "must be true, or the service's port");
  }
}

function checkPorts({ port, ports, env, routes }: Mapping, path: Path, report: Report): void {
  const known = [...listIn(port), ...listIn(ports)].map(Number);
  if (known.length === 0 && listIn(routes).length > 0) report([...path, 'routes'], 'needs a "port" on the service');
  for (const [at, route] of known.length > 0 ? listIn(routes).entries() : []) {
    const named = mappingIn(route).port;
    if (isUnset(named) || known.includes(Number(named))) continue;
    report([...path, 'routes', at, 'port'], 'must be the service\'s "port", or one of its "ports"');
  }
  const { PORT: chosen } = mappingIn(env);
  if (!isUnset(port) && chosen !== undefined && chosen !== port) {
    report([...path, 'env', 'PORT'], 'is set by skep, from "port"');
  }
}

/** A name in a hosts file can stand for only one service. */
function checkAliases(services: Mapping, report: Report): void {
  const holders = new Map(Object.keys(services).map((name) => [name, name]));
  for (const [name, service] of Object.entries(services)) {
    for (const alias of listIn(mappingIn(service).aliases).filter((item) => typeof item === 'string')) {
      const holder = holders.get(alias.toLowerCase()) ?? name;
      if (holder !== name) report(['services', name, 'aliases'], `${quote(alias)} is a name of ${holder} already`);
      holders.set(alias.toLowerCase(), holder);
    }
  }
}

export function checkRules(root: Mapping, checkSource: CheckSource | undefined, report: Report): void {
  checkKeys(root.vars, ['vars'], /^[\w-]+$/, 'the name of a var may hold letters, digits, "-" and "_"', report);
  checkEnv(root.env, ['env'], report);
  checkOrdering(root, report);
  checkKeys(root.secrets, ['secrets'], SECRET_NAME_PATTERN, `is not a valid name: ${SECRET_NAME_RULE}`, report);
  const services = mappingIn(root.services);
  checkAliases(services, report);
  for (const group of ['services', 'jobs']) {
    checkKeys(root[group], [group], NAME_PATTERN, `is not a valid name: ${NAME_RULE}`, report);
    for (const [name, value] of Object.entries(mappingIn(root[group]))) {
      const [work, path] = [mappingIn(value), [group, name]];
      checkEnv(work.env, [...path, 'env'], report);
      checkFiles(work.files, [...path, 'files'], report);
      checkBuild(work, path, report);
      checkMounts(work, path, checkSource, report);
      if (value === null || isMapping(value)) checkContainer(work, path, report);
      for (const check of group === 'services' ? [checkPorts, checkHealth, checkBackup, checkVolumes] : [checkJob])
        check(work, path, report);
      if (group === 'jobs' && Object.hasOwn(services, name)) report(path, 'a service has this name too');
      const source = typeof work.source === 'string' && !isUnset(work.source) && work.source.trim();
      const cause = source && checkSource?.(source);
      if (cause) report([...path, 'source'], cause);
    }
  }
}
