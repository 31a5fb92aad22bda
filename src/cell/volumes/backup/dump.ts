// Runs a service's `backup.command`, and keeps its output in a file.
import { once } from 'node:events';
import { createWriteStream, statSync } from 'node:fs';
import { pipeline } from 'node:stream/promises';
import type { Running } from '../../container/running.js';
import { startSession } from '../../exec/session.js';
import { send } from '../../runtime/shim/proc.js';
import { onAbort } from '../../waiting.js';

const KEPT_CHARACTERS = 500;

/** Runs the line `$1` in the shell `$0`, or in bash if that one lacks pipefail, as dash does in Debian 12. */
const WITH_PIPEFAIL = `for shell in "$0" bash; do
  "$shell" -o pipefail -c : 2>/dev/null && exec "$shell" -o pipefail -c "$1"
done
exec "$0" -c "$1"`;

/** A shell goes by a pipeline's last command, so `pg_dump | gzip` would succeed with nothing in it. */
function failingWithAnyPart(command: readonly string[]): readonly string[] {
  const [shell = '', flag, line = '', ...rest] = command;
  const isPipeline = /(^|\/)(ba|da|a)?sh$/.test(shell) && flag === '-c' && line.includes('|') && rest.length === 0;
  return isPipeline ? [shell, '-c', WITH_PIPEFAIL, shell, line] : command;
}

/** Throws unless the command succeeded and wrote something. Resolves to the dump's size. */
export async function writeDump(
  running: Running,
  written: readonly string[],
  file: string,
  signal: AbortSignal,
): Promise<number> {
  const [path = '', ...args] = failingWithAnyPart(written);
  const command = await running.sandbox.prepareCommand({ ...running.surroundings, path, args, terminal: false });
  const { child } = startSession(command.script, undefined);
  let said = '';
  child.stderr.on('data', (data: Buffer) => (said = (said + data.toString()).slice(-KEPT_CHARACTERS)));
  child.stdin.end();
  const kill = (): void => {
    command.signal('SIGKILL');
    if (child.exitCode === null && child.signalCode === null) send(-child.pid!, 'SIGKILL');
    child.stderr.destroy();
  };
  const unlink = onAbort(signal, kill);
  try {
    await Promise.all([
      once(child, 'close'),
      pipeline(child.stdout, createWriteStream(file, { mode: 0o600 }), { signal }),
    ]);
    signal.throwIfAborted();
  } catch (error) {
    kill();
    signal.throwIfAborted();
    throw error;
  } finally {
    unlink();
    command.dispose();
  }
  const { size } = statSync(file);
  if (child.exitCode === 0 && size > 0) return size;
  const what =
    child.exitCode === 0
      ? 'wrote nothing to its standard output'
      : `ended with status ${child.exitCode ?? child.signalCode}`;
  const words = said.trim().replaceAll(/\s*\n\s*/g, '; ');
  throw new Error(`backup.command ${what}${words && `: ${words}`}`);
}
