// `skep router` beside a real server. The test stands in for the cells.
import { readFileSync, statSync, writeFileSync } from 'node:fs';
import net from 'node:net';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { BbsClient, readCredentials } from '../../src/client/index.js';
import { routesFrom, run } from '../../src/model/index.js';
import { sandbox } from '../support/cluster.js';
import { answering, connection, freePort, portOf, rawBackend, request, serve, startRouter } from './support.js';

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
  expect(await tried('--listen', '127.0.0.1:0', '--tls-listen', taken)).toMatchObject(
    failing(1, /in use.*--tls-listen/),
  );
});
