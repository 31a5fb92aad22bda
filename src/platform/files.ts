import { closeSync, fsyncSync, mkdirSync, openSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { causeOf } from './errors.js';

/** Makes a data folder if need be, and fails with one clear line unless it can be written. */
export function prepareDataFolder(folder: string, mode: number): void {
  try {
    mkdirSync(dirname(folder), { recursive: true });
    mkdirSync(folder, { recursive: true, mode });
    const probe = join(folder, `.probe-${process.pid}`);
    writeFileSync(probe, '');
    rmSync(probe);
  } catch (cause) {
    throw new Error(`cannot write to the data folder ${folder}: ${causeOf(cause)}. Choose another with --data-dir.`, {
      cause,
    });
  }
}

/** After a crash or a power cut the file holds its old content or the new, never a part. */
export function replaceFileDurably(path: string, content: string | Uint8Array, mode = 0o600): void {
  const draft = `${path}.${process.pid}.new`;
  writeFileSync(draft, content, { mode, flush: true });
  renameSync(draft, path);
  const folder = openSync(dirname(path), 'r');
  try {
    fsyncSync(folder);
  } finally {
    closeSync(folder);
  }
}
