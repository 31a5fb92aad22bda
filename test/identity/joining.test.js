import { X509Certificate } from 'node:crypto';
import { once } from 'node:events';
import { existsSync, mkdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { createServer } from 'node:tls';
import { expect, onTestFinished, test } from 'vitest';
import { listCells } from '../../src/api/cells.js';
import { listCredentials, revokeCredentials } from '../../src/api/identity.js';
import { parseJoinToken } from '../../src/api/identity-names.js';
import { readCredentials } from '../../src/client/credentials.js';
import { joinOnce } from '../../src/client/identity/enrolment.js';
import { newKeyPair } from '../../src/platform/certificates/keys.js';
import { sandbox } from '../support/cluster.js';
import { cellArgs, joinedCell, open, secureServer, statusOf } from '../support/secure-cluster.js';

const failure = (code, text) => ({ code, stderr: expect.stringMatching(text) });
const fileOf = (box, id) => join(box.folder, id, 'cell-credentials.json');
const expiryIn = (file) => Date.parse(new X509Certificate(readCredentials(file).tls.cert).validTo);
const statuses = async (server) => (await server.call(listCells)).cells.map(({ id, status }) => `${id} ${status}`);
const pastOf = (ms) => expect.poll(Date.now, { timeout: 60_000 }).toBeGreaterThan(ms + 1000);

test('three commands make a secure cluster on one machine, and a cell restarts with no token', async () => {
  const box = sandbox();
  const server = await box.daemon(['server', '--listen', '127.0.0.1:0']);
  const printed = async (...flags) => (await box.skep(['token', 'create', ...flags])).stdout.trim().split(' ').slice(1);
  const cell = await box.daemon(await printed());
  await box.daemon([...(await printed('--role', 'router')), '--listen', '127.0.0.1:0']);

  const state = join(box.env.XDG_STATE_HOME, 'skep');
  box.env.SKEP_CREDENTIALS = join(state, 'server/admin.json');
  mkdirSync(join(box.folder, 'web'));
  const program = `require('http').createServer((_, r) => r.end('hello')).listen(process.env.PORT, '127.0.0.1')`;
  writeFileSync(join(box.folder, 'web/main.cjs'), program);
  const web = { source: './web', command: [process.execPath, 'main.cjs'], port: 8080 };
  writeFileSync(join(box.folder, 'skep.yaml'), JSON.stringify({ app: 'shop', services: { web } }));
  const applied = await box.skep(['apply']);
  expect(applied.code, applied.stderr).toBe(0);
  expect(await (await fetch(/http:\/\/\S+/.exec(applied.stdout)[0])).text()).toBe('hello');

  expect(statSync(join(state, 'cell/cell-credentials.json')).mode & 0o777).toBe(0o600);
  await cell.stop();
  await box.daemon(['cell', '--stack', 'host=host']);
  expect(JSON.parse((await box.skep(['cells', '--json'])).stdout)).toMatchObject([{ status: 'ready' }]);
  const { secret } = parseJoinToken(cell.child.spawnargs.find((word) => word.startsWith('skep1.')));
  expect(server.output.stderr + cell.output.stderr).not.toContain(secret);
});

test('a token is refused if it is of no use here, and the live cell is left alone', async () => {
  const box = sandbox();
  const [server, other] = await Promise.all([secureServer(box), secureServer(box, [], { name: 'other' })]);
  const expiring = await server.token('cell', 1);
  const cell = await joinedCell(box, server, 'a');
  const attempt = (id, folder, token) =>
    box.skep([...cellArgs(box, folder, '--server', server.url, '--join-token', token), '--id', id]);

  expect(await attempt('a', 'b', await server.token())).toMatchObject(failure(1, /another cell has the name a/));
  expect(await attempt('b', 'b', expiring)).toMatchObject(failure(1, /has expired or been revoked/));
  expect(await attempt('b', 'b', await server.token('router'))).toMatchObject(failure(1, /is for a router/));
  expect(await attempt('b', 'b', await other.token())).toMatchObject(failure(1, /not of the cluster.*was not sent/));
  expect(await attempt('b', 'b', expiring.slice(0, -1))).toMatchObject(failure(2, /takes the whole token/));
  expect(await box.skep(cellArgs(box, 'b'))).toMatchObject(failure(2, /has not joined a cluster yet/));
  expect(existsSync(fileOf(box, 'b'))).toBe(false);
  expect(await statuses(server)).toEqual(['a ready']);

  await cell.stop();
  expect(await attempt('b', 'a', await server.token())).toMatchObject(failure(1, /that of the cell a: give --id a/));
  expect(await attempt('a', 'a', await other.token())).toMatchObject(failure(1, /belongs to another cluster/));
});

test('a revoked token joins nothing', async () => {
  const server = await secureServer(sandbox());
  const token = parseJoinToken(await server.token());
  const { name } = (await server.call(listCredentials)).credentials.find(({ role }) => role === 'token');
  await server.call(revokeCredentials, { role: 'token', name });
  const application = { role: 'cell', name: 'a', urls: [server.url], token, keys: await newKeyPair() };
  await expect(joinOnce(application, new AbortController().signal)).rejects.toThrow(/expired or been revoked/);
});

test("a server that shows the cluster's CA, with a cell's certificate, is never sent the token", async () => {
  const server = await secureServer(sandbox());
  const { ca, cert, key } = (await server.identity('cell')).tls;
  let [heard, connections] = ['', 0];
  const impostor = createServer({ cert: cert + ca, key }, (socket) =>
    socket.on('error', () => {}).on('data', (chunk) => (heard += chunk)),
  ).on('connection', () => connections++);
  await once(impostor.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void impostor.close());

  const urls = [`https://127.0.0.1:${impostor.address().port}`, server.url];
  const application = { role: 'cell', name: 'a', urls, token: parseJoinToken(await server.token()) };
  const joined = await joinOnce({ ...application, keys: await newKeyPair() }, new AbortController().signal);
  expect(await statusOf({ ...joined, urls: [server.url] }, 'UPGRADE', '/api/v1/link/cell')).toBe(101);
  expect({ heard, connections }).toEqual({ heard: '', connections: 2 });
});

test('a first join waits for the server, and a revoked cell comes back with a new token', async () => {
  const box = sandbox();
  const server = await secureServer(box);
  const args = cellArgs(box, 'a', '--server', server.url, '--join-token', await server.token());
  await server.stop();
  const first = box.start(args);
  await expect.poll(() => first.output.stderr).toMatch(/waiting to join/);
  await server.restart();
  await expect.poll(() => statuses(server)).toEqual(['a ready']);

  await server.call(revokeCredentials, { role: 'cell', name: 'a' });
  await expect.poll(() => first.output.stderr).toMatch(/have been revoked.*skep token create/);
  await first.stop();
  await joinedCell(box, server, 'a');
  expect(await statuses(server)).toEqual(['a ready']);
});

test('a token that is left beside good credentials is not used, and renews nothing', async () => {
  const box = sandbox();
  const server = await secureServer(box);
  const args = cellArgs(box, 'a', '--server', server.url);
  const env = { SKEP_JOIN_TOKEN: await server.token(), SKEP_LOG_LEVEL: 'debug' };
  await (await box.daemon(args, { env })).stop();
  const saved = readFileSync(fileOf(box, 'a'), 'utf8');

  // As after a reboot, the cell is up before its server.
  await server.stop();
  const { output } = box.start(args, { env });
  await expect.poll(() => output.stderr).toMatch(/connection refused/);
  await server.restart();
  await expect.poll(() => output.stderr).toMatch(/join token is not needed|renew/);
  expect(output.stderr).not.toMatch(/renew/);
  expect(readFileSync(fileOf(box, 'a'), 'utf8')).toBe(saved);
});

test('all certificates renew while running, and a cell that was off past expiry is told how to come back', async () => {
  const box = sandbox();
  const server = await secureServer(box, ['--certificate-lifetime', '12s']);
  const [, sleeper] = await Promise.all(['awake', 'asleep'].map((id) => joinedCell(box, server, id)));
  await sleeper.stop();
  const firstCell = readFileSync(fileOf(box, 'awake'), 'utf8');
  await pastOf(Math.max(...[fileOf(box, 'awake'), fileOf(box, 'asleep'), server.adminFile].map(expiryIn)));

  expect(readFileSync(fileOf(box, 'awake'), 'utf8')).not.toContain(JSON.stringify(JSON.parse(firstCell).key));
  expect((await open(server.stranger(), 'GET', '/healthz')).resume().statusCode).toBe(200);
  await expect.poll(() => statuses(server)).toEqual(['asleep stopped', 'awake ready']);

  expect(await box.skep(cellArgs(box, 'asleep'))).toMatchObject(failure(1, /certificate expired.*skep token create/));
  await box.daemon(cellArgs(box, 'asleep', '--join-token', await server.token()));
  await expect.poll(() => statuses(server)).toEqual(['asleep ready', 'awake ready']);
});
