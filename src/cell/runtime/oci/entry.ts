// What runc is told to run inside a container.
import { posix } from 'node:path';
import { IMAGE_ENTRYPOINT } from '../../../model/conventions.js';
import type { CommandSpec } from '../runtime.js';
import { keepingVariables } from '../shell.js';
import { shellCanExport } from '../shim/shim.js';
import { setVariables } from '../variables.js';
import { capabilitiesOf } from './confinement.js';
import { BUSYBOX } from './runc-config.js';
import { type Files, type ContainerUser, resolveFor } from './users.js';

const DEFAULT_PATH = '/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin';

/** What a container takes from its image. */
export interface Inherited {
  /** As `NAME=VALUE`. */
  env: string[];
  entrypoint: string[];
}

export interface Entry {
  account: ContainerUser;
  args: string[];
  env?: string[];
  terminal?: boolean;
}

function environmentOf(spec: CommandSpec, account: ContainerUser, inherited: Inherited): Map<string, string> {
  const env = new Map(Object.entries({ PATH: DEFAULT_PATH, HOME: account.home, USER: account.name }));
  for (const [, name, value] of inherited.env.map((text) => /^([^=]+)=(.*)$/s.exec(text) ?? [])) {
    if (name) env.set(name, value!);
  }
  setVariables(env, spec.env);
  return env;
}

/** A shell could only say 126 or 127, which a program may also exit with. */
function findProgram(path: string, dir: string, searched: string, files: Files): string {
  const isExecutable = (file: string): boolean => {
    const stats = files.stat(file);
    return stats !== undefined && stats.isFile() && (stats.mode & 0o111) !== 0;
  };
  const candidates = path.includes('/') ? [''] : searched.split(':');
  const found = candidates.map((folder) => posix.resolve(dir, folder, path)).find(isExecutable);
  if (found) return found;
  if (!path.includes('/')) throw new Error(`${path}: no such program on PATH`);
  throw new Error(`${path}: ${files.stat(posix.resolve(dir, path)) ? 'not an executable file' : 'no such file'}`);
}

/** `first` is shell that runs inside the container before the command takes its place. */
export function entryFor(
  spec: CommandSpec,
  account: ContainerUser,
  inherited: Inherited,
  files: Files,
  first = '',
): Entry {
  const dir = resolveFor(account, spec.dir);
  if (!files.stat(dir)?.isDirectory()) throw new Error(`no such folder: ${spec.dir || dir}`);
  const env = environmentOf(spec, account, inherited);
  const [path, ...args] = [...(spec.path === IMAGE_ENTRYPOINT ? inherited.entrypoint : [spec.path]), ...spec.args];
  if (path === undefined) throw new Error('the image has no entrypoint or command, so the work needs a command');
  const program = findProgram(path, dir, env.get('PATH')!, files);
  const command = keepingVariables([program, ...args], env, (file) => files.stat(file) !== undefined);

  const variables = [...env].map(([name, value]) => ({ plain: shellCanExport(name), text: `${name}=${value}` }));
  const others = variables.filter(({ plain }) => !plain).map(({ text }) => text);
  const words = others.length > 0 ? [BUSYBOX, 'env', '--', ...others, ...command] : command;
  if ([...words, ...env.values()].some((text) => text.includes('\0'))) {
    throw new Error('an argument, path or environment variable holds a NUL character');
  }
  // A limit on open files that is too high is left as it is.
  const limit = spec.openFiles ? `ulimit -n ${spec.openFiles} 2>/dev/null;` : '';
  const script = `${first} ${limit} cd "$1" || exit 126; unset OLDPWD; shift; exec "$@"`;
  const plain = variables.filter((variable) => variable.plain).map(({ text }) => text);
  return { account, args: [BUSYBOX, 'sh', '-c', script, 'sh', dir, ...words], env: plain };
}

export interface Privileges {
  privileged: boolean;
  /** Its image has file capabilities, which the kernel grants only where set-user-id counts too. */
  gainsPrivileges?: boolean;
  isBuilder?: boolean;
}

/** The content of the file that `runc exec --process` reads. */
export function processFile(
  { account, args, env, terminal }: Entry,
  { privileged, gainsPrivileges, isBuilder }: Privileges,
): string {
  const user = { uid: account.uid, gid: account.gid, additionalGids: account.groups, umask: 0o022 };
  const capabilities = capabilitiesOf(privileged, isBuilder);
  const noNewPrivileges = !privileged && !gainsPrivileges;
  return JSON.stringify({ args, env, terminal, user, capabilities, cwd: '/', noNewPrivileges });
}
