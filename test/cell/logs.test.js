import { readdirSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Duplex } from 'node:stream';
import { expect, onTestFinished, test } from 'vitest';
import { LogStore } from '../../src/cell/logs/log-store.js';
import { serveLogs } from '../../src/cell/logs/serve-logs.js';
import { systemClock } from '../../src/platform/clock.js';
import { sandbox } from '../support/cluster.js';
import { awaitFile, recordingLogger, runningCell, sh } from './support.js';

function storeBench(limits) {
  const folder = sandbox().scratch();
  const time = { ms: Date.now() };
  const clock = { ...systemClock, nowNs: () => BigInt(time.ms++) * 1_000_000n };
  const open = () => {
    const store = new LogStore(folder, { clock, logger: recordingLogger(), limits });
    onTestFinished(() => store.close());
    return store;
  };
  const bytes = () => readdirSync(folder).reduce((sum, name) => sum + statSync(join(folder, name)).size, 0);
  return { open, time, bytes };
}

const logOf = (store, id, logGuid = id) => store.open(id, { id, logGuid, subject: { kind: 'task', taskGuid: id } });
const print = (log, text) => log.append('LOG', 'stdout', Buffer.from(text));

/** A reader that takes nothing until `gate` resolves. */
async function read(store, request, gate) {
  let text = '';
  const write = (chunk, _, done) => void Promise.resolve(gate).then(() => done(void (text += chunk)));
  const stream = new Duplex({ read() {}, write });
  await serveLogs(store, { follow: false, ...request }, stream);
  await new Promise((resolve) => stream.on('finish', resolve));
  const entries = text
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));
  return entries
    .filter(({ kind }) => kind === 'output')
    .map(({ data }) => atob(data))
    .join('');
}

test.each([
  [{}, 'a1\nb1\na2\na3\nc1\na4'],
  [{ logGuid: 'shop' }, 'a1\nb1\na2\na3\na4'],
  [{ logGuid: 'shop/web', tail: 2 }, 'a3\na4'],
  [{ tail: 0 }, ''],
  [{ taskGuid: 'b' }, 'b1\n'],
  [{ processGuid: 'b' }, ''],
  [{ after: { a: 2, c: 1 } }, 'b1\na4'],
])('the request %j, also after a restart', async (request, wanted) => {
  const { open } = storeBench({ segmentBytes: 200 });
  const store = open();
  const [a, b, c] = [logOf(store, 'a', 'shop/web'), logOf(store, 'b', 'shop'), logOf(store, 'c', 'shopping')];
  for (const [log, text] of [
    [a, 'a1\n'],
    [b, 'b1\n'],
    [a, 'a2\na3\n'],
    [c, 'c1\n'],
    [a, 'a4'],
  ])
    print(log, text);
  expect([await read(store, request), await read(open(), request)]).toEqual([wanted, wanted]);
});

test('logs are bounded for each container, in total, in number and by age', async () => {
  const { open, time, bytes } = storeBench({
    segmentBytes: 1000,
    containerBytes: 5000,
    totalBytes: 12_000,
    deadContainers: 4,
  });
  const store = open();
  const fill = (id, lines) => {
    const log = logOf(store, id);
    for (let line = 0; line < lines; line++) print(log, `${line}\n`);
    log.end(true);
  };
  fill('first', 500);
  expect(bytes()).toBeLessThanOrEqual(5000);
  expect(await read(store, { tail: 1 })).toBe('499\n');
  for (const id of ['a', 'b', 'c']) fill(id, 500);
  expect(bytes()).toBeLessThanOrEqual(12_000);
  for (const id of ['d', 'e', 'f', 'g']) fill(id, 1);
  expect(store.all().map(({ identity }) => identity.id)).toEqual(['d', 'e', 'f', 'g']);
  time.ms += 8 * 24 * 3_600_000;
  expect([open().all(), bytes()]).toEqual([[], 0]);
});

test.each([
  ['gets everything', 10_000_000, (text, whole) => text === whole],
  ['is told what it lost, past the limit', 500_000, (text) => text.includes('Some output is lost')],
])('a slow follower %s', async (_, unreadContainerBytes, holds) => {
  const store = storeBench({ segmentBytes: 50_000, containerBytes: 100_000, unreadContainerBytes }).open();
  let release;
  const reading = read(store, { taskGuid: 't', follow: true }, new Promise((resolve) => (release = resolve)));
  const log = logOf(store, 't');
  const chunks = Array.from({ length: 200 }, (_, at) => `${at}`.padEnd(10_000, '.'));
  for (const chunk of chunks) print(log, chunk);
  log.end(true);
  release();
  expect(holds(await reading, chunks.join(''))).toBe(true);
});

test('following a task gives its output as it comes, and ends with the task', async () => {
  const { server, scratch } = await runningCell();
  const seen = [];
  for await (const entry of server.logEntries({ taskGuid: 't', follow: true })) {
    seen.push(entry.kind === 'output' ? atob(entry.data) : entry.kind);
    if (seen.length === 1)
      server.startTask('t', { action: sh(`printf 'name? '; ${awaitFile(`${scratch}/go`)}; echo ok`) });
    if (seen.length === 2) writeFileSync(join(scratch, 'go'), '');
  }
  expect(seen).toEqual(['caught-up', 'name? ', 'ok\n', 'Exit status 0\n']);
});
