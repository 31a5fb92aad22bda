// A stack's folder as a layer. It is copied, because a container's ids are not the machine's.
import { spawn } from 'node:child_process';
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { searchPath } from '../../../programs.js';

/** The output of a program that runs in the folder. It ends in an error unless the program succeeds. */
async function* outputOf(folder: string, program: string, args: string[]): AsyncGenerator<Buffer> {
  const child = spawn(program, args, { cwd: folder, env: { PATH: searchPath() }, stdio: ['ignore', 'pipe', 'pipe'] });
  let said = '';
  child.stderr.on('data', (data: Buffer) => (said ||= data.toString()));
  const closed = once(child, 'close').catch((error: unknown) => [error]);
  yield* child.stdout as AsyncIterable<Buffer>;
  if ((await closed)[0] !== 0) throw new Error(`cannot read the stack's folder ${folder}: ${said.split('\n')[0]}`);
}

/** Changes whenever anything in the folder does. */
export async function fingerprintOf(folder: string): Promise<string> {
  const hash = createHash('sha256').update(folder);
  for await (const chunk of outputOf(folder, 'find', ['.', '-xdev', '-printf', '%p %s %C@\\0'])) hash.update(chunk);
  return hash.digest('hex');
}

export function archiveOf(folder: string, tar: string): AsyncIterable<Buffer> {
  return outputOf(folder, tar, ['-c', '--numeric-owner', '--one-file-system', '--warning=none', '.']);
}
