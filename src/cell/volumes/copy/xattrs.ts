// Extended attributes, which hold ACLs and file capabilities too. Node has no call for them, so `attr`'s programs do it.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createInterface } from 'node:readline';
import { findProgram, runScript, searchPath } from '../../programs.js';
import { bytesOf, type TreeChange } from './changes.js';

/** Without a security module's labels, which belong to the machine. */
const KEPT = '^(user\\.|system\\.posix_acl_|security\\.capability$)';
const FILE = '# file: ';

/** For a folder that nothing writes to. Without `getfattr` it finds none. */
export async function* xattrsIn(folder: string, signal: AbortSignal): AsyncGenerator<TreeChange> {
  const program = findProgram('getfattr', searchPath());
  if (!program) return;
  const child = spawn(program, ['-RPhd', '-e', 'hex', '-m', KEPT, '.'], { cwd: folder, env: { LC_ALL: 'C' } });
  const closed = once(child, 'close');
  closed.catch(() => {});
  let [said, path] = ['', ''];
  child.stderr.on('data', (data: Buffer) => (said ||= data.toString().split('\n')[0]!));
  try {
    for await (const line of createInterface({ input: child.stdout.setEncoding('latin1'), signal })) {
      if (line.startsWith(FILE))
        path = line
          .slice(FILE.length)
          .replaceAll(/\\([0-7]{3})/g, (_, code: string) => String.fromCharCode(parseInt(code, 8)));
      else if (line !== '') yield { kind: 'xattr', path, assignment: line };
    }
    signal.throwIfAborted();
    await closed;
    if (child.exitCode !== 0 && !said.endsWith('not supported'))
      throw new Error(`cannot read extended attributes: ${said}`);
  } finally {
    child.kill();
  }
}

/** Lines for `setXattrs`. */
export function xattrEntry(at: Buffer, assignment: string): string {
  const escaped = at
    .toString('latin1')
    .replaceAll(/[\n\r\\]/g, (one) => `\\${one.charCodeAt(0).toString(8).padStart(3, '0')}`);
  return `${FILE}${escaped}\n${assignment}\n\n`;
}

export async function setXattrs(entries: string): Promise<void> {
  if (!findProgram('setfattr', searchPath()))
    throw new Error(
      'the volume has extended attributes, which this cell cannot set. Run `apt-get install attr` there.',
    );
  await runScript('exec setfattr -h --restore=-', [], { input: bytesOf(entries) });
}
