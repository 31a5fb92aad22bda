// `skep volume` and `drain --move-volumes` as a user meets them, on a cluster with TLS. The tests go on from each other.
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { sandbox } from '../support/cluster.js';
import { joinedCell, secureServer } from '../support/secure-cluster.js';
import { dataOf } from './support.js';

const box = sandbox(afterAll);
const skep = (...args) => box.skep(args);
const listed = async () => JSON.parse((await skep('volume', 'list', '--json')).stdout);
const shown = async () => (await listed()).map(({ id, cellId, state }) => `${id} ${state} on ${cellId}`);
const dataOn = (cell, name) => dataOf(box, cell, `shop-db-${name}`);

const MANIFEST = `
app: shop
services:
  db:
    source: ./db
    command: sh run.sh
    memory: 100MB
    volumes: { data: data, wal: wal }
`;
const RUN = `
[ -e data/big ] || head -c 3000000 /dev/urandom > data/big
echo start >> wal/log
trap 'echo stop >> wal/log; exit' TERM
sleep 1000 & wait
`;

beforeAll(async () => {
  const server = await secureServer(box);
  await joinedCell(box, server, 'a');
  writeFileSync(join(box.folder, 'skep.yaml'), MANIFEST);
  writeFileSync(join(box.scratch('db'), 'run.sh'), RUN);
  const { code, stderr } = await skep('apply');
  if (code !== 0) throw new Error(stderr);
  await Promise.all([joinedCell(box, server, 'b'), joinedCell(box, server, 'small', '--memory-mb', '50')]);
});

test('the list shows each volume with its cell, its size and its last backup', async () => {
  await expect
    .poll(async () => (await skep('volume', 'list')).stdout)
    .toMatch(/shop\/db\/data +a +2\.9MB +never +in use/);
});

test.each([
  { args: ['move', 'shop/db', 'small'], says: /stays on a, since the cell small has no room: too little memory/ },
  { args: ['move', 'shop/db', 'a'], says: /is on a already/ },
  { args: ['move', 'shop/web', 'b'], says: /shop\/web has no volumes/ },
  { args: ['move', 'shop', 'b'], says: /expected APP\/SERVICE/ },
  { args: ['remove', 'shop/db'], says: /shop\/db is in use/ },
])('`volume $args` is refused with its cause', async ({ args, says }) => {
  expect(await skep('volume', ...args)).toMatchObject({
    code: expect.toSatisfy(Boolean),
    stderr: expect.stringMatching(says),
  });
});

test('a move takes all that the service wrote until it stopped, and keeps the old copy', async () => {
  const big = readFileSync(join(dataOn('a', 'data'), 'big'));
  expect(await skep('volume', 'move', 'shop/db', 'b')).toMatchObject({
    code: 0,
    stdout: expect.stringContaining('✓ db'),
  });
  expect(readFileSync(join(dataOn('b', 'data'), 'big')).equals(big)).toBe(true);
  await expect.poll(() => readFileSync(join(dataOn('b', 'wal'), 'log'), 'utf8')).toBe('start\nstop\nstart\n');
  await expect
    .poll(shown)
    .toEqual([
      'shop/db/data in-use on b',
      'shop/db/data set-aside on a',
      'shop/db/wal in-use on b',
      'shop/db/wal set-aside on a',
    ]);
  expect((await skep('events', 'shop')).stdout).toMatch(/the move to b of its volumes is done/);
});

test('a revert goes back to a kept copy on its own cell, and can be reverted in turn', async () => {
  const revertTo = async (cell) => {
    const { copy } = (await listed()).find(({ copy, cellId }) => copy && cellId === cell);
    expect(await skep('volume', 'revert', 'shop/db', copy)).toMatchObject({ code: 0 });
    return () => readFileSync(join(dataOn(cell, 'wal'), 'log'), 'utf8').split('start').length - 1;
  };
  await expect.poll(await revertTo('a')).toBe(2);
  await expect.poll(shown).toContain('shop/db/wal set-aside on b');
  await expect.poll(await revertTo('b')).toBe(3);
  await expect.poll(async () => (await shown()).length).toBe(8);
});

test('kept copies are deleted while the service runs', async () => {
  expect((await skep('volume', 'remove', 'shop/db', '--copies')).stdout).toMatch(/Deleted the set-aside copy \w+ of/);
  expect(await shown()).toEqual(['shop/db/data in-use on b', 'shop/db/wal in-use on b']);
  expect(readdirSync(join(box.folder, 'a/volumes'), { recursive: true })).toEqual(['.kept', '.operations']);
});

test("a drain moves a removed app's volumes too, which can then be deleted", async () => {
  expect((await skep('remove', 'shop')).stdout).toMatch(/but not its \d volumes? \(see skep volume list shop\)/);
  await skep('drain', 'small');
  expect((await skep('drain', 'b', '--move-volumes', '--dry-run')).stdout).toMatch(/shop\/db: would move to a/);
  expect(await skep('drain', 'b', '--move-volumes')).toMatchObject({ code: 0 });
  expect(await shown()).toContain('shop/db/wal unused on a');
  expect(readFileSync(join(dataOn('a', 'wal'), 'log'), 'utf8')).toBe('start\nstop\n'.repeat(3));

  // People decide by the size whether anything is lost, so it must not be the one from the last look.
  writeFileSync(join(dataOn('a', 'data'), 'late'), Buffer.alloc(2 ** 20, 1));
  expect((await skep('volume', 'remove', 'shop/db')).stdout).toMatch(/Deleted shop\/db\/data on a \(3\.9MB\)/);
  expect(await shown()).toEqual(['shop/db/data set-aside on b', 'shop/db/wal set-aside on b']);
});
