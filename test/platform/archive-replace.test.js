import * as fs from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import fc from 'fast-check';
import { afterAll, expect, test } from 'vitest';
import { unpackArchive } from '../../src/platform/archive/unpack.js';
import { tarOf } from '../support/archives.js';

const top = fs.mkdtempSync(join(tmpdir(), 'skep-archive-'));
afterAll(() => fs.rmSync(top, { recursive: true }));
const newFolder = () => fs.mkdtempSync(join(top, 'tree-'));

/** Resolves to whether the archive was accepted. */
function unpack(entries, folder, replace) {
  fs.writeFileSync(join(top, 'archive'), tarOf(entries));
  return unpackArchive(join(top, 'archive'), folder, { maxBytes: 2 ** 24, replace }).then(Boolean, () => false);
}

function contentOf(path) {
  const stats = fs.lstatSync(path);
  if (stats.isSymbolicLink()) return fs.readlinkSync(path);
  if (stats.isFile()) return [stats.mode, stats.nlink, fs.readFileSync(path, 'utf8')];
  return Object.fromEntries(fs.readdirSync(path).map((name) => [name, contentOf(join(path, name))]));
}

test('an archive over any other gives what it gives in an empty folder, and nothing outside changes', async () => {
  const outside = newFolder();
  fs.writeFileSync(join(outside, 'a'), 'kept');
  const before = contentOf(outside);
  const path = fc.constantFrom('a', 'b', 'c', 'a/a', 'a/b', 'b/a', 'a/a/a');
  const content = fc.constantFrom('', 'one', 'two', 'one more', 'x'.repeat(70_000), `${'x'.repeat(69_999)}y`);
  const entry = fc.oneof(
    { weight: 4, arbitrary: fc.record({ path, content, mode: fc.constantFrom(0o644, 0o755) }) },
    fc.record({ path, type: fc.constant('Directory') }),
    fc.record({ path, type: fc.constant('SymbolicLink'), linkpath: fc.constantFrom(outside, join(outside, 'a')) }),
    fc.record({ path, type: fc.constant('Link'), linkpath: path }),
  );
  const archive = fc.array(entry, { minLength: 1, maxLength: 4 });
  const property = fc.asyncProperty(archive, archive, async (first, second) => {
    const [used, empty] = [newFolder(), newFolder()];
    await unpack(first, used);
    const isAccepted = await unpack(second, empty);
    expect(await unpack(second, used, true)).toBe(isAccepted);
    if (isAccepted) expect(contentOf(used)).toEqual(contentOf(empty));
    expect(contentOf(outside)).toEqual(before);
  });
  await fc.assert(property, { numRuns: 300 });
});

test('an equal file is not written again', async () => {
  const folder = newFolder();
  const entries = (content) =>
    [
      { path: 'same', content: 'a' },
      { path: 'other', content },
    ].map((one) => ({ ...one, mtime: undefined }));
  await unpack(entries('1'), folder);
  for (const name of ['same', 'other']) fs.utimesSync(join(folder, name), 5, 5);
  await unpack(entries('2'), folder, true);
  expect(['same', 'other'].map((name) => fs.statSync(join(folder, name)).mtimeMs === 5000)).toEqual([true, false]);
});
