import { existsSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { listCredentials, revokeCredentials } from '../../src/api/identity.js';
import { readCredentials } from '../../src/client/credentials.js';
import { sandbox } from '../support/cluster.js';
import { open, scriptedCell, secureServer, send, statusOf } from '../support/secure-cluster.js';

const box = sandbox(afterAll);
let server;
beforeAll(async () => void (server = await secureServer(box)));

const credentials = (...args) => box.skep(['credentials', ...args]);
const modeOf = (path) => statSync(path).mode & 0o777;
const closing = (stream) => new Promise((resolve) => stream.resume().on('close', resolve));
const refusalFor = async (target) => JSON.parse((await send(target, 'GET', '/api/v1/cells')).body).error?.message;

test('credentials are made, used, listed and revoked, which ends their streams', async () => {
  const file = join(box.folder, 'ann.json');
  expect(await credentials('create', 'ann', '--out', file)).toMatchObject({ code: 0, stdout: '' });
  expect([modeOf(file), modeOf(server.adminFile)]).toEqual([0o600, 0o600]);
  const ann = readCredentials(file);
  expect(await box.skep(['status', '--json', '--credentials', file])).toMatchObject({ code: 0 });
  expect(await credentials('list', '--credentials', file)).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('a reader may not'),
  });
  expect((await credentials('list')).stdout).toMatch(/^ann +reader +active/m);

  const bystander = await open(server.admin(), 'POST', '/v1/events/tasks.r1');
  const ended = closing(await open(ann, 'POST', '/v1/events/tasks.r1'));
  expect(await credentials('revoke', 'ann')).toMatchObject({ code: 0 });
  await ended;
  expect(await refusalFor(ann)).toMatch(/reader ann have been revoked/);
  expect(bystander.destroyed).toBe(false);

  const again = await server.identity('reader', 'ann');
  expect([await statusOf(again), await statusOf(ann)]).toEqual([200, 401]);
});

test('revoking a cell ends its link, and the cell learns how to come back', async () => {
  const done = new AbortController();
  onTestFinished(() => done.abort());
  const cell = scriptedCell(await server.identity('cell', 'c1'), 'c1', done.signal);
  await expect.poll(() => cell.received).toContainEqual({ kind: 'welcome' });
  await server.call(revokeCredentials, { role: 'cell', name: 'c1' });
  await expect.poll(() => cell.failures.at(-1)).toMatch(/cell c1 have been revoked.*skep token create/);
  expect(cell.closings).toBe(1);
});

test('credentials that expire end their streams, and say why they are refused', async () => {
  const brief = await server.identity('reader', 'brief', 5000);
  const stream = await open(brief, 'POST', '/v1/events/tasks.r1');
  expect(stream.statusCode).toBe(200);
  await closing(stream);
  await expect.poll(() => refusalFor(brief)).toMatch(/reader brief expired at/);
});

test('a revoked admin.json is replaced, and both facts outlast a restart', async () => {
  const own = sandbox();
  const first = await secureServer(own);
  const leaked = first.admin();
  const [{ name }] = (await first.call(listCredentials)).credentials;
  expect(await own.skep(['credentials', 'revoke', name])).toMatchObject({ code: 0 });
  await expect.poll(() => statusOf(first.admin())).toBe(200);
  const replacement = readFileSync(first.adminFile, 'utf8');
  await first.stop('SIGKILL');
  await first.restart();
  expect(readFileSync(first.adminFile, 'utf8')).toBe(replacement);
  expect([await statusOf(first.admin()), await statusOf(leaked)]).toEqual([200, 401]);
});

test('a name that is in use, or a file that exists, is refused and nothing is lost', async () => {
  await server.identity('admin', 'twin');
  expect(await credentials('create', 'twin', '--role', 'admin', '--out', 'twin.json')).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('has credentials already'),
  });
  expect(existsSync(join(box.folder, 'twin.json'))).toBe(false);

  writeFileSync(join(box.folder, 'notes'), 'mine');
  expect((await credentials('create', 'twin', '--out', 'notes')).stderr).toMatch(/notes: it exists already/);
  expect(readFileSync(join(box.folder, 'notes'), 'utf8')).toBe('mine');
  expect(JSON.parse((await credentials('create', 'twin')).stdout)).toMatchObject({ version: 1, servers: [server.url] });
  expect((await credentials('revoke', 'twin')).stderr).toMatch(/say admin\/twin or reader\/twin/);
});

test.for([
  { body: { name: 'a, URI:skep:v1/admin/x/1' }, want: /name: must be letters/ },
  { body: { publicKey: 'no key' }, want: /must be a P-256 key/ },
  { body: { lifetimeMs: 1e15 }, want: /at most 10 years/ },
  { body: { role: 'cell' }, want: /role: / },
])('a bad request for credentials is refused: $want', async ({ body, want }) => {
  const request = { role: 'reader', name: 'bad', lifetimeMs: 1000, publicKey: server.admin().tls.cert, ...body };
  const answer = await send(server.admin(), 'POST', '/api/v1/credentials', { body: JSON.stringify(request) });
  expect([answer.status, String(answer.body)]).toEqual([400, expect.stringMatching(want)]);
  expect((await server.call(listCredentials)).credentials.map(({ name }) => name)).not.toContain('bad');
});

test.for([
  { content: '{"version":2}', want: /written by a newer skep/ },
  { content: '{"version":1,"servers":[7]}', want: /not a skep credentials file/ },
  { content: '{"key":"hunter2', want: /: it is not JSON$/ },
])('a credentials file of $content is refused', ({ content, want }) => {
  writeFileSync(join(box.folder, 'bad.json'), content);
  expect(() => readCredentials(join(box.folder, 'bad.json'))).toThrow(want);
});
