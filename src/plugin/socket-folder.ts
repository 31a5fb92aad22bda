import { mkdtempSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';

/** A socket's path has room for 103 bytes on macOS and 107 on Linux. This leaves some for two folders and a name. */
const MAX_PARENT_BYTES = 50;

export function fitsSocket(folder: string): boolean {
  return Buffer.byteLength(resolve(folder)) <= MAX_PARENT_BYTES && !/[|\n]/.test(folder);
}

/** Makes a folder that only this user can enter, with a path short enough for a socket inside it. */
export function makeSocketFolder(preferredParent?: string): string {
  const parent = [preferredParent, tmpdir()].find((folder) => folder && fitsSocket(folder)) ?? '/tmp';
  return mkdtempSync(join(resolve(parent), 'skep-plugin-'));
}
