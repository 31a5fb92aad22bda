// A file that a command fetches from the server. It gets its name only when it is whole.
import { createWriteStream, rmSync, statSync } from 'node:fs';
import type { Readable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import { confirm } from './output/confirm.js';

/** `what` is such as "the backup". */
export async function confirmReplacing(path: string, what: string, options: { yes?: boolean }): Promise<void> {
  const existing = statSync(path, { throwIfNoEntry: false });
  if (existing && !existing.isFile()) throw new Error(`cannot save ${what} as ${path}: it is not a plain file`);
  if (existing) await confirm(`Replace ${path}?`, options);
}

/** Writes the draft of `replaceFileWith`, and removes it if the command is interrupted. */
export function downloadTo(draft: string, response: Readable): Promise<void> {
  const abandon = (signal: NodeJS.Signals): void => {
    rmSync(draft, { force: true });
    process.kill(process.pid, signal);
  };
  process.once('SIGINT', abandon).once('SIGTERM', abandon);
  return pipeline(response, createWriteStream(draft, { mode: 0o600, flags: 'wx' }));
}
