// Real instances on a real cell. They die at once of their stop signal, so only the wait for the router protects them.
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { skepRoutes } from '../../src/api/routing/routes.js';
import { BbsClient } from '../../src/client/index.js';
import { DEFAULT_USER } from '../../src/model/conventions.js';
import { routesFrom, run } from '../../src/model/index.js';
import { isAlive, sandbox } from '../support/cluster.js';
import { freePort, httpRoute, portOf, request, startRouter, steadyTraffic } from './support.js';

const APP = `
const { appendFileSync, existsSync } = require('fs');
const scratch = process.argv[1];
require('http').createServer(async (request, response) => {
  const body = Buffer.concat(await request.toArray()).toString();
  if (body) appendFileSync(scratch + '/posts', body + '\\n');
  if (request.url === '/pid') return response.end(String(process.pid));
  if (request.url !== '/hold') return setTimeout(() => response.end(body), body ? 500 : 0);
  appendFileSync(scratch + '/held', String(process.pid));
  const watch = setInterval(() => existsSync(scratch + '/go') && (clearInterval(watch), response.end('held')), 20);
}).listen(process.env.PORT, '127.0.0.1');`;

async function cluster() {
  const box = sandbox();
  const scratch = box.scratch();
  const server = await box.server();
  const [router] = await Promise.all([startRouter(box, server), box.cell(server, 'cell-a')]);
  const client = new BbsClient({ urls: [server.url] });
  onTestFinished(() => client.close());

  const states = async (processGuid) =>
    (await client.actualLrps({ processGuid })).map(({ state, routable }) => (routable ? 'routable' : state));
  const reaches = (guid, count) => expect.poll(() => states(guid)).toEqual(Array(count).fill('routable'));
  async function deploy(processGuid, instances, ...moreRoutes) {
    await client.desireLrp({
      ...{
        processGuid,
        instances,
        domain: 'test',
        rootFs: 'preloaded:host',
        metricTags: { source_id: { static: 'test' } },
        ports: [8080],
      },
      action: run({ path: process.execPath, args: ['-e', APP, scratch], user: DEFAULT_USER }),
      checkDefinition: { checks: [{ tcpCheck: { port: 8080 } }] },
      policy: { startupIntervalMs: 100 },
      routes: routesFrom(skepRoutes([httpRoute('app.test'), ...moreRoutes])),
    });
    await reaches(processGuid, instances);
    await expect.poll(async () => (await request(portOf(router))).status).toBe(200);
  }
  const read = (name) => readFileSync(join(scratch, name), 'utf8');
  return { server, client, port: portOf(router), scratch, read, states, reaches, deploy };
}

test('no request fails while instances are scaled down, retired and replaced, and the server is killed', async () => {
  const { server, client, port, read, reaches, deploy } = await cluster();
  await deploy('one', 3);
  const traffic = steadyTraffic(port, { clients: 16 });
  await traffic.goesOn();

  await client.updateDesiredLrp('one', { instances: 2 });
  await reaches('one', 2);
  await client.retireActualLrp({ processGuid: 'one', index: 0, domain: 'test' });
  await reaches('one', 2);
  await traffic.goesOn();

  await deploy('two', 1);
  await client.removeDesiredLrp('one');
  await server.stop('SIGKILL');
  await traffic.goesOn();
  await server.restart();
  await reaches('one', 0);
  await traffic.goesOn();

  const { failures, posts } = await traffic.stop();
  expect(failures).toEqual([]);
  expect(read('posts').trim().split('\n').sort()).toEqual(posts.sort());
});

test('an instance outlives its last request, even if the server is killed while it waits', async () => {
  const { server, client, port, scratch, read, states, reaches, deploy } = await cluster();
  await deploy('one', 1);
  const held = request(port, { path: '/hold' });
  await expect.poll(() => read('held')).toMatch(/\d/);
  await client.removeDesiredLrp('one');
  await server.stop('SIGKILL');
  await server.restart();
  // Once this runs, the cell has long been back and has had every order that was not held.
  await deploy('two', 1);
  expect(await states('one')).toEqual(['RUNNING']);
  expect(isAlive(read('held'))).toBe(true);

  writeFileSync(join(scratch, 'go'), '');
  expect(await held).toMatchObject({ status: 200, text: 'held' });
  await reaches('one', 0);
  expect(isAlive(read('held'))).toBe(false);
});

test('a private address leads to a service before and after it is restarted', async () => {
  const { client, reaches, deploy } = await cluster();
  const port = await freePort();
  await deploy('db', 1, { kind: 'internal', port, containerPort: 8080 });
  const pid = async () => Number((await request(port, { path: '/pid' })).text);
  const first = await pid();
  await client.retireActualLrp({ processGuid: 'db', index: 0, domain: 'test' });
  await reaches('db', 1);
  await expect.poll(async () => isAlive(await pid())).toBe(true);
  expect(isAlive(first)).toBe(false);
});
