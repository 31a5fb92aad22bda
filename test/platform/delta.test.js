import { Readable } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import { gzipSync } from 'node:zlib';
import { createHash } from 'node:crypto';
import fc from 'fast-check';
import { Header } from 'tar/header';
import { expect, test } from 'vitest';
import {
  applyDelta,
  DeltaError,
  deltaOf,
  findParts,
  fingerprintOf,
  indexOfArchive,
} from '../../src/platform/archive/delta.js';

function entryOf([path, content]) {
  const header = new Header({ path, size: content.length, type: 'File', mode: 0o644 });
  header.encode();
  return Buffer.concat([header.block, Buffer.from(content)], 512 + Math.ceil(content.length / 512) * 512);
}

const partOf = (bytes) => ({
  fingerprint: fingerprintOf(createHash('sha256').update(bytes)),
  bytes: bytes.length,
  chunks: () => [bytes],
});
const inPieces = (bytes, size) =>
  Array.from({ length: Math.ceil(bytes.length / size) }, (_, at) => bytes.subarray(at * size, (at + 1) * size));
const applied = (changes, base) => buffer(applyDelta(Readable.from([changes]), base));

const folder = fc
  .dictionary(fc.constantFrom(...'abcdef'), fc.constantFrom('', 'x', 'y'.repeat(512), 'z'.repeat(1500)))
  .map((files) => Object.entries(files).sort().map(entryOf));

test('an archive is made again from any other, and only entries which that lacks are sent', () =>
  fc.assert(
    fc.asyncProperty(folder, folder, fc.integer({ min: 100, max: 3000 }), async (before, after, size) => {
      const base = inPieces(Buffer.concat(before), size);
      const parts = after.map(partOf);
      const starts = findParts(parts, await indexOfArchive(base));
      expect(starts.map((start) => start !== undefined)).toEqual(
        after.map((entry) => before.some((old) => old.equals(entry))),
      );
      const archive = await applied(gzipSync(Buffer.concat([...deltaOf(parts, starts)])), base);
      expect(archive.equals(Buffer.concat(after))).toBe(true);
    }),
  ));

const records = (...numbers) => gzipSync(Buffer.from(new Uint32Array(numbers).buffer).swap32());

test.each([
  ['is not gzip', Buffer.from('plain')],
  ['is cut off', records(0, 512).subarray(0, 15)],
  ['ends inside a record', records(0)],
  ['lacks its new bytes', records(0xffff_ffff, 512)],
  ['has an empty record', records(0, 0)],
  ['goes back', records(512, 512, 0, 512)],
  ['passes the end of its base', records(512, 1024)],
])('a list of changes that %s is refused', async (_, changes) => {
  await expect(applied(changes, [Buffer.alloc(1024)])).rejects.toThrow(DeltaError);
});
