import { quote } from '../../../platform/shell-quote.js';
import { needProgram } from '../../programs.js';
import { shellCanExport } from '../shim/shim.js';
import type { User } from './users.js';

export interface Workload {
  command: readonly string[];
  dir: string;
  env: ReadonlyMap<string, string>;
  /** Absent for the cell's own. */
  user?: User;
  openFiles?: bigint;
  /** See `Leftovers`. */
  mark: string;
}

/** A command that runs the rest of its words as that user. */
export function becomeUser({ uid, gid }: User): string[] {
  return [needProgram('setpriv', 'util-linux'), `--reuid=${uid}`, `--regid=${gid}`, '--init-groups'];
}

/** A shell script that becomes the workload. `through` is a command that runs the rest of its words. */
export function workloadScript({ command, dir, env, user, openFiles, mark }: Workload, through: string[]): string {
  const variables = [...env].map(([name, value]) => ({ plain: shellCanExport(name), text: `${name}=${value}` }));
  const exported = variables.filter(({ plain }) => plain).map(({ text }) => quote(text));
  const others = variables.filter(({ plain }) => !plain).map(({ text }) => text);
  const words = others.length > 0 ? [needProgram('env', 'coreutils'), '--', ...others, ...command] : command;
  const exec = (...before: string[]): string => `exec ${[...through, ...before, ...words].map(quote).join(' ')}`;
  const enter = `cd ${quote(dir)} || exit 126; unset OLDPWD`;
  // The limit on file locks is -w in dash and -x in bash. A limit on open files that is too high is left as it is.
  const limits = [`ulimit -S -w ${mark} 2>/dev/null || ulimit -S -x ${mark}`];
  if (openFiles) limits.push(`ulimit -n ${openFiles} 2>/dev/null`);
  if (!user) return [...limits, enter, `export ${exported.join(' ')}`, exec()].join('\n');

  // The variables travel under other names until root is given up, since one such as LD_PRELOAD would act on it.
  const carriers = exported.map((_, index) => `SKEP_CARRIED_${index}`);
  const unpack = `export ${carriers.map((name) => `"$${name}"`).join(' ')}; unset ${carriers.join(' ')}`;
  return [
    `chown ${user.uid} /proc/self/fd/1 /proc/self/fd/2`,
    ...limits,
    `export ${carriers.map((name, index) => `${name}=${exported[index]}`).join(' ')}`,
    exec(...becomeUser(user), '/bin/sh', '-c', `${enter}; ${unpack}; exec "$@"`, 'sh'),
  ].join('\n');
}
