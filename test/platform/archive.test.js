import * as fs from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { describe, expect, onTestFinished, test } from 'vitest';
import { unpackArchive } from '../../src/platform/archive/unpack.js';
import { tarOf, tgzOf, zipOf } from '../support/archives.js';

function bench() {
  const folder = fs.mkdtempSync(join(tmpdir(), 'skep-archive-'));
  onTestFinished(() => fs.rmSync(folder, { recursive: true }));
  const [file, inside, outside] = ['archive', 'inside', 'outside'].map((name) => join(folder, name));
  for (const each of [inside, outside]) fs.mkdirSync(each);
  const unpack = (bytes) => (fs.writeFileSync(file, bytes), unpackArchive(file, inside, { maxBytes: 500_000 }));
  return { inside, outside, unpack };
}

describe.each(Object.entries({ tar: tarOf, tgz: tgzOf, zip: zipOf }))('%s', (_, pack) => {
  test('keeps content, modes and links, but no set-user-id bit', async () => {
    const { inside, unpack } = bench();
    const large = 'x'.repeat(200_000);
    await unpack(
      pack([
        { path: 'bin', type: 'Directory', mode: 0o555 },
        { path: 'bin/run', content: large, mode: 0o4755 },
        { path: 'a/b/empty' },
        { path: 'link', type: 'SymbolicLink', linkpath: 'bin/run' },
      ]),
    );
    expect(fs.readFileSync(join(inside, 'link'), 'utf8')).toBe(large);
    expect(fs.readlinkSync(join(inside, 'link'))).toBe('bin/run');
    expect(fs.statSync(join(inside, 'bin/run')).mode & 0o7777).toBe(0o755);
    expect(fs.statSync(join(inside, 'a/b/empty')).size).toBe(0);
  });

  test.each([
    ['a path with ..', () => [{ path: '../outside/x' }], /leads out|invalid relative path/],
    [
      'a path through a link',
      (to) => [{ path: 'l', type: 'SymbolicLink', linkpath: to }, { path: 'l/x' }],
      /behind the link l/,
    ],
    ['too much content', () => [{ path: 'x', content: Buffer.alloc(600_000) }], /limit of 500000 bytes/],
    ['too many entries', () => Array.from({ length: 1000 }, (_, at) => ({ path: `${at}` })), /limit of 500000 bytes/],
  ])('refuses %s', async (_, entries, message) => {
    const { outside, unpack } = bench();
    await expect(unpack(pack(entries(outside)))).rejects.toThrow(message);
    expect(fs.readdirSync(outside)).toEqual([]);
  });

  test('a file replaces a link of its name instead of following it', async () => {
    const { inside, outside, unpack } = bench();
    await unpack(
      pack([
        { path: 'x', type: 'SymbolicLink', linkpath: join(outside, 'x') },
        { path: 'x', content: 'new' },
      ]),
    );
    expect([fs.readdirSync(outside), fs.readFileSync(join(inside, 'x'), 'utf8')]).toEqual([[], 'new']);
  });

  test('fails if it is cut short', async () => {
    const whole = pack([{ path: 'x', content: 'x'.repeat(10_000) }]);
    await expect(bench().unpack(whole.subarray(0, whole.length / 2))).rejects.toThrow();
  });
});

test('a hard link may name only a file of the archive', async () => {
  const { inside, unpack } = bench();
  await unpack(
    tarOf([
      { path: 'a', content: 'same' },
      { path: 'b', type: 'Link', linkpath: 'a' },
    ]),
  );
  expect(fs.readFileSync(join(inside, 'b'), 'utf8')).toBe('same');
  const other = tarOf([{ path: 'b', type: 'Link', linkpath: join(inside, 'a') }]);
  await expect(bench().unpack(other)).rejects.toThrow('links to no file of the archive');
});

test('an empty archive unpacks to nothing', async () => {
  expect([await bench().unpack(tgzOf([])), await bench().unpack(zipOf([]))]).toEqual([0, 0]);
});

test.each([
  [Buffer.from('plain text'), 'not a gzip, zip or tar archive'],
  [gzipSync('plain text'), 'damaged'],
  [gzipSync(tgzOf([{ path: 'x' }])), 'compressed twice'],
])('what is no archive is refused (%#)', async (bytes, message) => {
  await expect(bench().unpack(bytes)).rejects.toThrow(message);
});

test('a zip whose content has changed is refused', async () => {
  const zip = zipOf([{ path: 'x', content: 'intact' }]);
  zip.write('broken', zip.indexOf('intact'));
  await expect(bench().unpack(zip)).rejects.toThrow('the entry x is damaged');
});

test.each([{ path: 'a\0b' }, { path: 'a', type: 'SymbolicLink', linkpath: 'a\0b' }])(
  'a NUL in a name is refused in plain words (%#)',
  async (entry) => {
    await expect(bench().unpack(zipOf([entry]))).rejects.toThrow(/has a NUL character/);
  },
);
