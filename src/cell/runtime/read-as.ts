import type { ChildProcessByStdio } from 'node:child_process';
import { PassThrough, type Readable } from 'node:stream';

/** The output of a process that prints a file as that user. It ends only once the process has succeeded. */
export function contentFrom(
  reader: ChildProcessByStdio<null, Readable, null>,
  userName: string,
  path: string,
): Readable {
  const content = new PassThrough().on('close', () => reader.stdout.destroy());
  reader.stdout.pipe(content, { end: false });
  reader.on('error', (error) => content.destroy(error));
  reader.on('close', (status) => {
    if (status === 0) content.end();
    else content.destroy(new Error(`the user ${userName} cannot read ${path}`));
  });
  return content;
}
