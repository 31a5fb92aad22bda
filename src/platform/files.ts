import {
  closeSync,
  existsSync,
  fsyncSync,
  mkdirSync,
  openSync,
  readdirSync,
  readFileSync,
  readSync,
  renameSync,
  rmSync,
  writeFileSync,
} from 'node:fs';
import { dirname, join } from 'node:path';
import { isDiskFullError } from './disk-space.js';
import { causeOf } from './errors.js';
import { decodeText } from './text.js';

const PROBE = Buffer.alloc(16 * 1024);
const peekBuffer = Buffer.allocUnsafe(4096);

/** A file that a user may have written or copied. */
export function readTextFile(path: string): string {
  return decodeText(readFileSync(path));
}

/** The start of a small file, or nothing if it cannot be read. Several times cheaper than `readFileSync`. */
export function peek(path: string): string {
  let file: number | undefined;
  try {
    file = openSync(path, 'r');
    return peekBuffer.toString('latin1', 0, readSync(file, peekBuffer));
  } catch {
    return '';
  } finally {
    if (file !== undefined) closeSync(file);
  }
}

/** The names in a folder, or none if it cannot be read. */
export function listFiles(folder: string): string[] {
  try {
    return readdirSync(folder);
  } catch {
    return [];
  }
}

/** Throws unless a small file can be written there now. */
export function probeWrite(path: string): void {
  try {
    writeFileSync(path, PROBE, { mode: 0o600 });
  } catch (error) {
    discard(path, error);
  }
  rmSync(path);
}

/** Makes a data folder if need be, and fails with one clear line unless it can be written. */
export function prepareDataFolder(folder: string, mode: number): void {
  try {
    mkdirSync(dirname(folder), { recursive: true });
    mkdirSync(folder, { recursive: true, mode });
    probeWrite(join(folder, `.probe-${process.pid}`));
  } catch (cause) {
    // A daemon that already has its folder must start on a full disk too.
    if (isDiskFullError(cause) && existsSync(folder)) return;
    throw new Error(`cannot write to the data folder ${folder}: ${causeOf(cause)}. Choose another with --data-dir.`, {
      cause,
    });
  }
}

const draftOf = (path: string): string => `${path}.${process.pid}.new`;

export function syncPath(path: string): void {
  const descriptor = openSync(path, 'r');
  try {
    fsyncSync(descriptor);
  } finally {
    closeSync(descriptor);
  }
}

function publish(draft: string, path: string, durable: boolean): void {
  if (durable) syncPath(draft);
  renameSync(draft, path);
  if (durable) syncPath(dirname(path));
}

/** A draft that failed is removed, since on a full disk it holds the last of the space. */
function discard(draft: string, error: unknown): never {
  try {
    rmSync(draft, { force: true });
  } catch {
    // The first error says more.
  }
  throw error;
}

/** After a crash the file holds its old content or the new, never a part. With `durable`, after a power cut too. */
export function replaceFile(path: string, content: string | Uint8Array, { mode = 0o600, durable = false } = {}): void {
  const draft = draftOf(path);
  try {
    writeFileSync(draft, content, { mode });
    publish(draft, path, durable);
  } catch (error) {
    discard(draft, error);
  }
}

export function replaceFileDurably(path: string, content: string | Uint8Array, mode = 0o600): void {
  replaceFile(path, content, { mode, durable: true });
}

/** As `replaceFile`, for content that is large or has to be checked first. `write` makes the draft. */
export async function replaceFileWith<Result>(
  path: string,
  write: (draft: string) => Promise<Result>,
  { durable = false } = {},
): Promise<Result> {
  const draft = draftOf(path);
  try {
    const result = await write(draft);
    publish(draft, path, durable);
    return result;
  } catch (error) {
    return discard(draft, error);
  }
}
