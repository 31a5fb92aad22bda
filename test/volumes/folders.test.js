import fs, { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { syncBuiltinESMExports } from 'node:module';
import { join } from 'node:path';
import { afterEach, expect, test, vi } from 'vitest';
import { VolumeFolders } from '../../src/cell/volumes/folders.js';
import { Volumes } from '../../src/cell/volumes/volumes.js';
import { systemClock } from '../../src/platform/clock.js';
import { sandbox } from '../support/cluster.js';

const IDS = ['shop/db/data', 'shop/db/wal'];
const mend = () => (vi.restoreAllMocks(), syncBuiltinESMExports());
afterEach(mend);

/** Two volumes as the first release left them, with new data staged for both. */
async function staged() {
  const folders = new VolumeFolders(join(sandbox().folder, 'volumes'), systemClock);
  for (const id of IDS) {
    mkdirSync(folders.dataOf(id), { recursive: true });
    writeFileSync(join(folders.homeOf(id), 'volume.json'), JSON.stringify({ id, owner: { uid: 1, gid: 1 } }));
    writeFileSync(join(folders.dataOf(id), 'file'), 'old');
    writeFileSync(join(folders.stage('restore', id), 'file'), 'new');
  }
  await folders.seal(
    'restore',
    5,
    IDS.map((id) => ({ id })),
  );
  return folders;
}

const contents = (folders) =>
  folders
    .copies()
    .map(
      ({ home, generation, kept }) => `${readFileSync(join(home, 'data/file'))} ${generation} ${kept?.cause ?? 'live'}`,
    )
    .sort();

test('a swap keeps what it replaces, and takes only data that was sealed for it', async () => {
  const folders = await staged();
  expect(() => folders.swap('restore', 6, IDS)).toThrow('the staged data is gone');
  expect(() => folders.swap('restore', 5, [...IDS, 'shop/db/more'])).toThrow('the staged data is gone');
  folders.swap('restore', 5, IDS);
  new Volumes(folders);
  expect(contents(folders)).toEqual(['new 5 live', 'new 5 live', 'old 0 replaced', 'old 0 replaced']);
});

test.each([1, 2, 3, 4])('a cell that dies at rename %i of a swap comes back with all its old data', async (fatal) => {
  const folders = await staged();
  const rename = fs.renameSync;
  let count = 0;
  vi.spyOn(fs, 'renameSync').mockImplementation((from, to) => {
    if (!to.endsWith('.json') && ++count >= fatal) throw new Error('dead');
    rename(from, to);
  });
  syncBuiltinESMExports();
  expect(() => folders.swap('restore', 5, IDS)).toThrow('dead');
  mend();
  new Volumes(folders);
  expect(contents(folders)).toEqual(['old 0 live', 'old 0 live']);
  folders.swap('restore', 5, IDS);
  expect(contents(folders)).toContain('new 5 live');
});

test.each([
  ['a swap', (folders) => folders.swap('restore', 5, IDS)],
  ['setting aside', (folders) => IDS.forEach((id) => folders.setAside(id, 1))],
])('%s keeps an empty volume only beside one with data, so that a revert brings back both', async (_, keep) => {
  for (const emptied of [[IDS[0]], [IDS[1]], IDS]) {
    const folders = await staged();
    for (const id of emptied) fs.rmSync(join(folders.dataOf(id), 'file'));
    keep(folders);
    const kept = folders.copies().flatMap(({ id, kept }) => (kept ? id : []));
    expect(kept.sort()).toEqual(emptied === IDS ? [] : IDS);
  }
});
