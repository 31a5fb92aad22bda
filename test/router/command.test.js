// `skep router` beside a real server. The test stands in for the cells.
import { execFileSync } from 'node:child_process';
import { closeSync, constants, existsSync, openSync, readFileSync, renameSync, statSync, writeFileSync } from 'node:fs';
import net from 'node:net';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { BbsClient, readCredentials } from '../../src/client/index.js';
import { routesFrom, run } from '../../src/model/index.js';
import { sandbox } from '../support/cluster.js';
import { edgePeer, outputOf } from './peers.js';
import {
  answering,
  connection,
  freePort,
  httpBackend,
  httpRoute,
  portOf,
  rawBackend,
  request,
  serve,
  startRouter,
} from './support.js';

const PURE = ['--no-placement', '--no-convergence'];
const CF = { 'cf-router': [{ hostnames: ['app.test'], port: 8080 }] };

async function runAt(target, processGuid, routes, hostPort) {
  const client = new BbsClient(target);
  onTestFinished(() => client.close());
  const lrp = {
    processGuid,
    domain: 'test',
    rootFs: 'preloaded:host',
    metricTags: { source_id: { static: 'test' } },
    instances: 1,
    ports: [8080],
  };
  await client.desireLrp({ ...lrp, action: run({ path: 'true', user: 'test' }), routes: routesFrom(routes) });
  await client.call('/v1/actual_lrps/start.r1', {
    actualLrpKey: { processGuid, index: 0, domain: 'test' },
    actualLrpInstanceKey: { instanceGuid: processGuid, cellId: 'outside' },
    actualLrpNetInfo: { address: '127.0.0.1', ports: [{ containerPort: 8080, hostPort }] },
  });
  return client;
}

const textAt = async (router) => (await request(portOf(router))).text;

test('it follows Diego’s routes and private ports, and opens a port that was taken once it is free', async () => {
  const box = sandbox();
  const server = await box.server(...PURE);
  const router = await startRouter(box, server, '--internal-address', '127.0.0.2');
  const [tcp, internal] = [await freePort(), await freePort()];
  const squatter = net.createServer();
  await serve(squatter, tcp);
  const routes = {
    'tcp-router': [{ router_group_guid: 'any', external_port: tcp, container_port: 8080 }],
    'skep-router': [{ kind: 'internal', port: internal, containerPort: 8080 }],
  };
  const target = { urls: [server.url] };
  const client = await runAt(target, 'db', routes, await rawBackend((socket) => socket.end('db')));
  await runAt(target, 'web', CF, await answering('web'));

  await expect.poll(() => textAt(router)).toBe('web');
  expect(await connection(internal, '', '127.0.0.2').closed).toBe('db');
  expect(await connection(internal).closed).toBe('');
  await expect.poll(() => router.output.stderr).toMatch(`127.0.0.1:${tcp}","cause":"the port is in use`);
  squatter.close();
  await expect.poll(() => connection(tcp).closed).toBe('db');

  await client.removeDesiredLrp('db');
  await client.removeDesiredLrp('web');
  await expect.poll(() => textAt(router)).toMatch('404');
  await serve(net.createServer(), tcp);
  expect(await router.stop()).toMatchObject({ code: 0 });
});

test('without a server it keeps its table, across its own restart too, and then catches up', async () => {
  const box = sandbox();
  let server = await box.server(...PURE);
  const client = await runAt({ urls: [server.url] }, 'web', CF, await answering('web'));
  let router = await startRouter(box, server);
  await server.stop('SIGKILL');
  expect(await textAt(router)).toBe('web');
  await router.stop();
  const file = join(router.dataDir, 'routes.json');
  expect(statSync(file).mode & 0o777).toBe(0o600);
  router = await router.restart();
  expect(await textAt(router)).toBe('web');

  server = await server.restart();
  await client.removeDesiredLrp('web');
  await expect.poll(() => textAt(router)).toMatch('404');

  await Promise.all([router.stop(), server.stop()]);
  writeFileSync(file, JSON.stringify({ ...JSON.parse(readFileSync(file)), version: 2 }));
  const listen = ['--listen', new URL(router.url).host, '--data-dir', router.dataDir];
  const waiting = box.start(['router', '--insecure', '--server', server.url, ...listen]);
  await expect.poll(() => waiting.output.stderr).toMatch('it has version 2');
  expect(await textAt(router)).toMatch('503 Service Unavailable: the router has not had its routes');
  expect(await waiting.stop()).toMatchObject({ code: 0, stdout: '' });
});

test('it joins a server with TLS by a token', async () => {
  const box = sandbox();
  const server = await box.daemon(['server', '--listen', '127.0.0.1:0', '--data-dir', 'server', ...PURE]);
  const admin = join(box.folder, 'server/admin.json');
  await runAt(readCredentials(admin), 'web', CF, await answering('web'));
  const { stdout } = await box.skep(['token', 'create', '--role', 'router', '--credentials', admin]);
  const joining = ['--server', server.url, '--join-token', /skep1\.[\w.-]+/.exec(stdout)[0]];
  const router = await box.daemon(['router', '--listen', '127.0.0.1:0', '--data-dir', 'router', ...joining]);
  expect(await textAt(router)).toBe('web');
});

test('wrong flags and a taken port are named', async () => {
  const box = sandbox();
  const taken = `127.0.0.1:${await serve(net.createServer())}`;
  const tried = (...flags) => box.skep(['router', '--insecure', '--server', `http://${taken}`, ...flags]);
  const failing = (code, text) => ({ code, stderr: expect.stringMatching(text) });
  expect(await tried('--internal-address', '0.0.0.0')).toMatchObject(failing(2, 'one IP address'));
  expect(await tried('--trusted-proxies', '10.0.0.0/8', '10.0.0.0/33')).toMatchObject(
    failing(2, '"10.0.0.0/33" is not'),
  );
  expect(await tried('--access-log', 'no/such/log')).toMatchObject(failing(1, 'access log no/such/log: no such file'));
  expect(await tried('--listen', '127.0.0.1:0', '--tls-listen', taken)).toMatchObject(
    failing(1, /in use.*--tls-listen/),
  );
});

test('under a service manager a restart refuses no connection, and finishes a download', async (context) => {
  const box = sandbox();
  const server = await box.server(...PURE);
  const [port, tcp] = [await freePort(), await freePort()];
  let download;
  const backend = await httpBackend(({ url }, response) =>
    url === '/file' ? (download = response).write('begun ') : response.end('web'),
  );
  const routes = { 'skep-router': [httpRoute('app.test'), { kind: 'tcp', port: tcp, containerPort: 8080 }] };
  const client = await runAt({ urls: [server.url] }, 'web', routes, backend);
  const via = [edgePeer(context, 'python3'), join(import.meta.dirname, 'service-manager.py')];
  const manager = await box.daemon(['router', '--insecure', '--server', server.url, '--listen', `127.0.0.1:${port}`], {
    via,
  });
  const starts = () => manager.output.stdout.match(/^ready/gm).length;
  const downloaded = request(port, { path: '/file' });
  await expect.poll(() => download).toBeDefined();

  const answers = new Set();
  const traffic = [port, tcp].map(async (each) => {
    while (starts() < 3) answers.add(await request(each, { method: 'POST' }).then(({ text }) => text, String));
  });
  manager.child.kill('SIGHUP');
  const keepAlive = { headers: { connection: 'keep-alive' } };
  await expect.poll(async () => (await request(port, keepAlive)).headers.connection).toBe('close');
  download.end('and done');
  expect((await downloaded).text).toBe('begun and done');
  await expect.poll(starts).toBe(2);
  manager.child.kill('SIGHUP');
  await Promise.all(traffic);
  expect([[...answers], manager.output.stderr]).toEqual([['web'], expect.not.stringMatching('perl')]);

  await client.removeDesiredLrp('web');
  await expect.poll(() => request(tcp).catch(String)).toMatch('ECONNREFUSED');
});

test('it listens on IPv6, believes its balancers, lets idle clients go, and logs each request', async (context) => {
  const box = sandbox();
  const server = await box.server(...PURE);
  const backend = await httpBackend(({ headers }, response) => response.end(headers['x-forwarded-for']));
  await runAt({ urls: [server.url] }, 'web', CF, backend);
  const log = join(box.folder, 'access.log');
  const flags = [
    '--listen',
    '[::1]:0',
    '--trusted-proxies',
    '10.0.0.0/8',
    '::1',
    '--idle-timeout',
    '1s',
    '--access-log',
    log,
  ];
  const router = await startRouter(box, server, ...flags);
  const curl = (...more) =>
    outputOf(context, 'curl', ['-sS', '--noproxy', '*', '-H', 'Host: app.test', '-A', 'a "b"', ...more]);
  expect(
    await curl('--haproxy-protocol', '-H', 'X-Forwarded-For: 192.0.2.7, 10.1.1.1', `${router.url}/a?token=1`),
  ).toBe('192.0.2.7, 10.1.1.1, ::1');
  await expect.poll(() => readFileSync(log, 'utf8')).toMatch('\n');
  const served = {
    client: '192.0.2.7',
    method: 'GET',
    host: 'app.test',
    path: '/a',
    status: 200,
    bytesOut: 24,
    process: 'web',
    userAgent: 'a "b"',
  };
  expect(JSON.parse(readFileSync(log, 'utf8'))).toMatchObject(served);

  renameSync(log, `${log}.1`);
  expect(await connection(portOf(router), 'GET / HTTP/1.1\r\nHost: no\r\n\r\n', '::1').closed).toMatch('404');
  await expect.poll(() => existsSync(log) && readFileSync(log, 'utf8')).toMatch('"error":"no route has the host no"');
});

test('an access log that nobody reads holds up neither requests nor a stop', async () => {
  const box = sandbox();
  const pipe = join(box.folder, 'pipe');
  execFileSync('mkfifo', [pipe]);
  const reader = openSync(pipe, constants.O_RDONLY | constants.O_NONBLOCK);
  onTestFinished(() => closeSync(reader));
  const metrics = await freePort();
  const router = await startRouter(
    box,
    await box.server(...PURE),
    '--access-log',
    pipe,
    '--metrics-listen',
    `127.0.0.1:${metrics}`,
  );
  for (let count = 0; count < 400; count++)
    expect((await request(portOf(router), { path: `/${'a'.repeat(50_000)}` })).status).toBe(404);
  expect((await request(metrics, { host: 'localhost', path: '/metrics' })).text).toMatch(
    /access_log_dropped_total [1-9]/,
  );
  expect(await router.stop()).toMatchObject({ code: 0 });
});
