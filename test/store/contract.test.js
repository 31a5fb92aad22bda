import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { checkBackup, cipherFor, restoreBackup } from '../../src/store/backup/restore.js';
import { openBackend, openRestoreTarget } from '../../src/store/location.js';
import { keyLine, writeKeyFile } from '../support/postgres.js';
import { collect, databases, filesHolding, KINDS, lead, rowsIn } from './stores.js';

const database = databases();
const task = (key, value) => ({ kind: 'task', key, value });
const tasks = (count, value) => Array.from({ length: count }, (_, index) => task(`t${index}`, value));
const text = (bytes) => bytes && Buffer.from(bytes).toString();
const offering = (value) => async () => Buffer.from(value);
const HOLD = { 'hold cluster': '{"cause":"restore"}' };

async function restore(path, keyPath, location) {
  const cipher = cipherFor(await checkBackup(path), keyPath);
  const target = await openRestoreTarget(location);
  await restoreBackup(path, cipher, target).finally(() => target.close());
}

describe.each(KINDS)('the store on %s', (kind) => {
  test('outlives its thread, and commits nothing more until the state has been loaded again', async (context) => {
    const place = await database(kind, context);
    const started = once(process, 'worker');
    const store = await place.lead();
    await store.commit([task('a', '1')]);
    await (await started)[0].terminate();
    expect(await store.blobs.names()).toEqual([]);
    await expect(store.commit([task('stale', '1')])).rejects.toThrow(/thread/);
    expect(await rowsIn(await lead(store))).toEqual({ 'task a': '1' });
    await store.commit([task('b', '1')]);
    await store.close();
    await expect(rowsIn(store)).rejects.toThrow(/closed/);
  });

  test('keeps the last of what was committed, across a restart', async (context) => {
    const place = await database(kind, context);
    const store = await place.lead();
    await store.commit([task('a', '1'), task('b', '1'), task('c', '1'), { kind: 'actual-lrp', key: 'a', value: 'i' }]);
    await store.commit([
      task('a', '2'),
      task('b'),
      task('never'),
      task('c'),
      task('c', '3'),
      task('d', '1'),
      task('d'),
    ]);
    await store.close();
    expect(await rowsIn(await place.lead())).toEqual({ 'task a': '2', 'task c': '3', 'actual-lrp a': 'i' });
  });

  test('takes any key and any bytes', async (context) => {
    const store = await (await database(kind, context)).lead();
    const long = randomBytes(10_000).toString('hex');
    const keys = ['', 'a\0b', 'a\0c', `'"; --\\{,}`, 'é😀', `${long}1`, `${long}2`];
    const values = ['', Buffer.from([...Array(256).keys()]).toString('latin1'), 'x'.repeat(3_000_000)];
    const rows = ['task', 'actual-lrp'].flatMap((kind) =>
      keys.map((key, at) => ({ kind, key, value: values[at % 3] })),
    );
    await store.commit(rows);
    expect(await rowsIn(store)).toEqual(Object.fromEntries(rows.map((row) => [`${row.kind} ${row.key}`, row.value])));
  });

  test('loads rows that are too large for one page', async (context) => {
    const store = await (await database(kind, context)).lead();
    const rows = [9, 3, 3, 3, 0].map((mib, at) => ({
      kind: 'task',
      key: `${at}`,
      value: `${at}`.repeat(mib * 2 ** 20),
    }));
    await store.commit(rows);
    const loaded = await rowsIn(store);
    expect(rows.filter(({ key, value }) => loaded[`task ${key}`] === value)).toHaveLength(rows.length);
  });

  test('loads many rows in pages', async (context) => {
    const store = await (await database(kind, context)).lead();
    await store.commit(tasks(4500, 'v'));
    const pages = await collect(store.load());
    expect(pages.length).toBeGreaterThan(2);
    expect(new Set(pages.flat().map(({ key }) => key)).size).toBe(4500);
  });

  test('keeps none of a write that fails part way', async (context) => {
    const backend = await openBackend((await database(kind, context)).location);
    context.onTestFinished(() => backend.close());
    await backend.sharing?.take('0', 3000);
    const good = task('a', Buffer.from('1'));
    const bad = kind === 'sqlite' ? task('b', 7) : { ...good, kind: 'not\0text' };
    await expect(backend.write('records', [good, bad])).rejects.toThrow();
    expect(await backend.all('records')).toEqual([]);
    await backend.write('records', [good]);
    expect(await backend.all('records')).toEqual([good]);
  });

  test('keeps blobs in chunks, apart from the rows', async (context) => {
    const store = await (await database(kind, context)).lead();
    const large = randomBytes(1024 * 1024);
    await Promise.all([store.blobs.putChunk('a', 0, large), store.blobs.putChunk('a', 1, Buffer.from('end'))]);
    await store.blobs.putChunk('b', 0, Buffer.alloc(0));
    expect(large.equals(await store.blobs.getChunk('a', 0))).toBe(true);
    expect(await store.blobs.getChunk('a', 2)).toBeUndefined();
    expect((await store.blobs.names()).toSorted()).toEqual(['a', 'b']);
    await store.blobs.remove('a');
    expect([await store.blobs.names(), await store.blobs.getChunk('a', 1)]).toEqual([['b'], undefined]);
    expect(await rowsIn(store)).toEqual({});
  });

  test('settles a value once, without leading', async (context) => {
    const place = await database(kind, context);
    const store = await place.open();
    const [first, second] = await Promise.all(['1', '2'].map((value) => store.settle('ca', offering(value))));
    expect(text(second)).toBe(text(first));
    await store.close();
    expect(text(await (await place.open()).settle('ca', expect.unreachable))).toBe(text(first));
  });

  test('lets no value but an instance reach a file or a backup, and no key', async (context) => {
    const place = await database(kind, context);
    const store = await place.lead();
    const [secret, plain] = [randomBytes(12).toString('hex'), randomBytes(12).toString('hex')];
    await store.commit([task('gone', secret), { kind: 'a-later-table', key: 'k', value: secret }]);
    await store.commit([task('gone'), { kind: 'actual-lrp', key: 'i', value: plain }]);
    await store.blobs.putChunk('blob', 0, Buffer.from(secret));
    await store.settle('ca', offering(secret));
    const backup = Buffer.concat(await collect(store.backup()));
    const key = readFileSync(place.keyPath, 'utf8').trim().split(' ')[1];
    expect(filesHolding(place.files, plain)).not.toEqual([]);
    expect(filesHolding(place.files, secret, Buffer.from(key, 'base64'))).toEqual([]);
    const inBackup = [plain, secret, key, Buffer.from(key, 'base64')].map((needle) => backup.includes(needle));
    expect(inBackup).toEqual([true, false, false, false]);
  });

  test('refuses to open with a wrong or missing key', async (context) => {
    const place = await database(kind, context);
    await (await place.open()).close();
    const openWith = (line) => place.open({ path: writeKeyFile(place.folder, line, 'other.key'), isOwn: false });
    await expect(openWith(keyLine('one'))).rejects.toThrow(/key "one".* has a different key under that label/);
    await expect(openWith(keyLine('two'))).rejects.toThrow(/key "one".* does not have it/);
    const own = { path: join(place.folder, 'encryption.key'), isOwn: true };
    await expect(place.open(own)).rejects.toThrow(/key "one".*encryption.key is missing/);
    expect(() => readFileSync(own.path)).toThrow(/ENOENT/);
  });

  test('rotates its key beside writes, and loses nothing when that is cut short', async (context) => {
    const place = await database(kind, context);
    let store = await place.lead();
    await store.commit(tasks(1500, 'old'));
    await store.blobs.putChunk('blob', 0, Buffer.from('chunk'));
    await store.settle('ca', offering('ca'));
    const [oldLine, newLine] = [readFileSync(place.keyPath, 'utf8'), keyLine('two')];

    writeKeyFile(place.folder, newLine + oldLine);
    for await (const { reencrypted } of store.rotateKey()) if (reencrypted > 100) break;
    await store.close();
    for (const [line, missing] of [
      [newLine, 'one'],
      [oldLine, 'two'],
    ]) {
      writeKeyFile(place.folder, line);
      await expect(place.open()).rejects.toThrow(`needs the encryption key "${missing}"`);
    }

    writeKeyFile(place.folder, newLine + oldLine);
    store = await place.lead();
    expect(Object.values(await rowsIn(store))).toEqual(Array(1500).fill('old'));
    let last;
    for await (last of store.rotateKey()) await store.commit([task('t1498', 'new'), task('t1499')]);
    expect(last).toMatchObject({ key: 'two', generated: false, unused: ['one'] });
    await store.close();

    writeKeyFile(place.folder, newLine);
    store = await place.lead();
    const rows = await rowsIn(store);
    expect([Object.keys(rows).length, rows['task t0'], rows['task t1498']]).toEqual([1499, 'old', 'new']);
    expect(text(await store.blobs.getChunk('blob', 0))).toBe('chunk');
    expect(text(await store.settle('ca', expect.unreachable))).toBe('ca');
  });

  test.for(KINDS)('backs up one moment while writes go on, and restores it over a store on %s', async (to, context) => {
    const [source, target] = [await database(kind, context), await database(to, context)];
    const store = await source.lead();
    await store.commit(tasks(2500, 'before'));
    await store.blobs.putChunk('blob', 0, Buffer.from('before'));
    await store.settle('ca', offering('ca'));
    const before = await rowsIn(store);
    const chunks = [];
    for await (const chunk of store.backup()) {
      chunks.push(chunk);
      await store.commit([task('t0', 'after'), task('t2499'), task('added', 'after')]);
      await store.blobs.remove('blob');
    }
    const path = join(source.folder, 'backup');
    writeFileSync(path, Buffer.concat(chunks));

    const replaced = await target.lead();
    await replaced.commit([task('replaced', 'x')]);
    await replaced.settle('ca', offering('another'));
    await replaced.close();
    await expect.poll(() => restore(path, source.keyPath, target.location)).toBeUndefined();
    const restored = await lead(await target.open({ path: source.keyPath, isOwn: false }));
    expect(await rowsIn(restored)).toEqual({ ...before, ...HOLD });
    expect(text(await restored.blobs.getChunk('blob', 0))).toBe('before');
    expect(text(await restored.settle('ca', expect.unreachable))).toBe('ca');
  });

  test('stays as it was when a restore fails at the very end', async (context) => {
    const place = await database(kind, context);
    const store = await place.lead();
    const path = join(place.folder, 'backup');
    await store.commit([task('a', 'backed up')]);
    writeFileSync(path, Buffer.concat(await collect(store.backup())));
    await store.commit([task('a', 'later')]);
    await store.close();
    const cipher = cipherFor(await checkBackup(path), place.keyPath);
    writeFileSync(path, readFileSync(path).subarray(0, -1));
    let target;
    await expect.poll(async () => (target = await openRestoreTarget(place.location))).toBeDefined();
    await expect(restoreBackup(path, cipher, target)).rejects.toThrow(/cut short/);
    await target.close();
    expect(await rowsIn(await place.lead())).toEqual({ 'task a': 'later' });
  });
});
