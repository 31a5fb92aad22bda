import { shellCanExport } from './shim/shim.js';

const BASH = '/bin/bash';

/**
 * Debian's `sh` drops variables such as `search.mode`, and bash hands them on. So with such a variable, a line for `sh`
 * runs under a bash that acts as `sh` does, if there is one.
 */
export function keepingVariables(
  command: readonly string[],
  env: ReadonlyMap<string, string>,
  exists: (path: string) => boolean,
): readonly string[] {
  const [program, flag, line, name = program!, ...args] = command;
  const isShellLine = program === '/bin/sh' && flag === '-c' && line !== undefined;
  if (!isShellLine || [...env.keys()].every(shellCanExport) || !exists(BASH)) return command;
  return [BASH, '--posix', '-O', 'xpg_echo', '-c', line, name, ...args];
}
