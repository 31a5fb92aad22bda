import { createReadStream } from 'node:fs';
import { causeOf } from '../../platform/errors.js';
import type { Entry, Page, RestoreTarget } from '../backend.js';
import { Cipher } from '../encryption/cipher.js';
import { readKeys, registrationOf, requireKeys } from '../encryption/key-file.js';
import { readBackup } from './format.js';

/** While this row exists the server stops and starts nothing, since cells may know more than the store does. */
const HOLD = { kind: 'hold', key: 'cluster' };
const HOLD_VALUE = JSON.stringify({ cause: 'restore' });

export interface BackupSummary {
  readonly records: number;
  readonly blobs: number;
  /** The keys that it needs. */
  readonly keys: readonly Entry[];
}

async function* pagesIn(path: string): AsyncGenerator<Page> {
  try {
    yield* readBackup(createReadStream(path, { highWaterMark: 1024 * 1024 }));
  } catch (cause) {
    throw new Error(`cannot use the backup ${path}: ${causeOf(cause)}`, { cause });
  }
}

/** Reads the whole file, and throws unless it is sound. It needs no key. */
export async function checkBackup(path: string): Promise<BackupSummary> {
  const keys: Entry[] = [];
  const blobs = new Set<string>();
  let records = 0;
  for await (const { shelf, entries } of pagesIn(path)) {
    if (shelf === 'keys') keys.push(...entries);
    if (shelf === 'records') records += entries.length;
    if (shelf === 'chunks') for (const { kind } of entries) blobs.add(kind);
  }
  return { records, blobs: blobs.size, keys };
}

/** Throws unless the key file has all that the backup needs. */
export function cipherFor({ keys: needed }: BackupSummary, keyPath: string): Cipher {
  const keys = readKeys(keyPath);
  requireKeys(keys, keyPath, needed, 'the backup');
  return new Cipher(keys);
}

/** Changes nothing unless every value decrypts and the checksum holds. */
export function restoreBackup(path: string, cipher: Cipher, target: RestoreTarget): Promise<void> {
  async function* pages(): AsyncGenerator<Page> {
    for await (const page of pagesIn(path)) {
      if (page.shelf !== 'keys') for (const entry of page.entries) cipher.open(page.shelf, entry);
      yield page;
    }
    yield { shelf: 'keys', entries: [registrationOf(cipher.keys[0])] };
    yield { shelf: 'records', entries: [{ ...HOLD, value: cipher.seal('records', HOLD, HOLD_VALUE) }] };
  }
  return target.replaceAll(pages());
}
