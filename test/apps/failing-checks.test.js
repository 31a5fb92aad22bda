// What users see, and what traffic does, when an app's check fails.
import { networkInterfaces } from 'node:os';
import { expect, test } from 'vitest';
import { freePort, request } from '../router/support.js';
import { sandbox } from '../support/cluster.js';
import { apply, statusOf, writeFiles } from './support.js';

const node = (script) => [process.execPath, '-e', script];
const serving = (handler, where = "process.env.PORT, '127.0.0.1'") =>
  node(`require('http').createServer((request, response) => { ${handler} }).listen(${where})`);

test.for([
  [
    'its port number',
    (port) => `${port}, '127.0.0.1'`,
    /listens on 127.0.0.1:\d+, not on 127.0.0.1:\d+. .* on \$PORT: /,
  ],
  ['another address', () => "process.env.PORT, '127.0.0.9'", /127.0.0.9:(\d+), not on 127.0.0.1:\1. .* on 127.0.0.1\./],
  ['::1', () => "process.env.PORT, '::1'", /listens on \[::1\]:(\d+), not on 127.0.0.1:\1\. /],
])('an app that listens on %s is told so', async ([name, where, want], context) => {
  const addresses = Object.values(networkInterfaces()).flat();
  context.skip(name === '::1' && !addresses.some(({ address }) => address === '::1'), 'this machine has no IPv6');
  const box = sandbox();
  await box.dev();
  const port = await freePort();
  const web = { command: serving('', where(port)), port, health: { start_timeout: '0' } };
  writeFiles(box, { 'skep.yaml': JSON.stringify({ app: 'shop', services: { web } }) });
  const waiting = box.start(['apply']);
  await expect.poll(() => waiting.output.stdout + waiting.output.stderr).toMatch(want);
});

test('a version that is broken behind a redirect to its public address does not go live', async () => {
  const box = sandbox();
  const { routerUrl } = await box.dev();
  const home = `http://localhost:${new URL(routerUrl).port}/home`;
  const version = (status) => ({
    command: serving(`response.writeHead(request.url === '/up' ? 302 : ${status}, { location: '${home}' }).end()`),
    port: 8080,
    routes: ['localhost'],
    health: { http: '/up', start_timeout: status === 204 ? '60s' : '5s' },
  });
  expect((await apply(box, { services: { web: version(204) } })).code).toBe(0);
  expect(await apply(box, { services: { web: version(500) } })).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('received status code 500'),
  });
});

test('an instance that has failed its check gets no traffic while it stops, and its token is shown nowhere', async () => {
  const box = sandbox();
  const { routerUrl, url } = await box.dev('--insecure');
  const handler = `
    if (request.url === '/break') process.on('SIGTERM', () => console.log('asked to stop')).isBroken = true;
    response.writeHead(process.isBroken ? 500 : 200).end();`;
  const health = { http: '/up?token=hunter2', interval: '50ms', failures: 1, timeout: '60s' };
  const web = { command: serving(handler), port: 8080, instances: 2, routes: '*', health, stop: { timeout: '10m' } };
  await apply(box, { services: { web } });
  const said = async (...words) => Object.values(await box.skep(words)).join('\n');
  await fetch(`${routerUrl}/break`);
  await expect.poll(() => said('logs', 'shop')).toContain('asked to stop');
  const statuses = [];
  while (statuses.length < 20) statuses.push((await request(Number(new URL(routerUrl).port))).status);
  expect([new Set(statuses), (await statusOf(box)).services[0].healthy]).toEqual([new Set([200]), 1]);

  const never = { ...web, command: serving('response.writeHead(500).end()'), stop: undefined };
  const other = { ...never, routes: undefined, health: { ...health, start_timeout: '1s' } };
  const command = "echo 'wget: http://127.0.0.1/up?token=hunter2 failed'; false";
  const worker = { command: 'sleep 600', health: { command, start_timeout: '3s' } };
  const shown = [(await apply(box, { app: 'a', services: { other } })).stderr];
  shown.push((await apply(box, { app: 'b', services: { worker } })).stderr);
  for (const app of ['shop', 'a', 'b']) {
    const reads = ['status', 'events', 'logs', 'why', 'history'].map((verb) => said(verb, app, '--json'));
    shown.push(...(await Promise.all(reads)));
  }
  shown.push(await (await fetch(`${url}/api/v1/overview`)).text());
  expect(shown.slice(0, 2)).toEqual(Array(2).fill(expect.stringContaining('/up?REDACTED')));
  expect(shown.filter((text) => text.includes('hunter2'))).toEqual([]);
});

test('health.host lets an app pass that answers only for its own name', async () => {
  const box = sandbox();
  await box.dev();
  const command = serving("response.writeHead(request.headers.host === 'shop.localhost' ? 204 : 400).end()");
  const withHealth = (health) => apply(box, { services: { web: { command, port: 8080, health } } });
  expect((await withHealth({ host: 'shop.localhost' })).stderr).toContain('health.host: needs "http"');
  expect((await withHealth({ http: '/', host: 'https://shop.localhost' })).stderr).toContain('without a scheme');
  expect((await withHealth({ http: '/', host: 'Shop.localhost' })).code).toBe(0);
});
