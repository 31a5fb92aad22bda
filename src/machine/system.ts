// This machine's programs and files.
import { execFile } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { promisify } from 'node:util';
import { causeOf, codeOf } from '../platform/errors.js';

/** `sudo` and `su` may leave out the folders of the administrator's programs. */
export const SYSTEM_PATH = '/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin';
const QUOTED_LINES = 8;

/** Tells the user of a step. */
export type Say = (line: string) => void;

/** Resolves to what the program printed. It fails with the end of what the program said on stderr. */
export async function run(
  program: string,
  args: readonly string[],
  env: NodeJS.ProcessEnv = {},
  cwd = '/',
): Promise<string> {
  const options = { cwd, env: { ...process.env, PATH: SYSTEM_PATH, LC_ALL: 'C', ...env }, maxBuffer: 2 ** 26 };
  try {
    const running = promisify(execFile)(program, args, options);
    running.child.stdin?.end();
    return (await running).stdout.trim();
  } catch (cause) {
    const said = (cause as { stderr?: string }).stderr?.trim().split('\n').slice(-QUOTED_LINES).join('\n');
    throw new Error(`${program} failed: ${said || causeOf(cause)}`, { cause });
  }
}

export function readIfThere(path: string): string | undefined {
  try {
    return new TextDecoder().decode(readFileSync(path));
  } catch (cause) {
    if (codeOf(cause) === 'ENOENT') return undefined;
    throw new Error(`cannot read ${path}: ${causeOf(cause)}`, { cause });
  }
}

/** Not by `getent`, which also knows the dynamic user of a hand-written unit. */
export const hasUser = (name: string): boolean => readIfThere('/etc/passwd')?.includes(`\n${name}:`) ?? false;
