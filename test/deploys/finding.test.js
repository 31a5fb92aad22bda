import { X509Certificate } from 'node:crypto';
import https from 'node:https';
import { expect, test } from 'vitest';
import { apply, statusOf } from '../apps/support.js';
import { certificateFor, freePort, portOf, request, startRouter } from '../router/support.js';
import { sandbox } from '../support/cluster.js';
import { findOnPath, needPeer } from '../support/peers.js';

const DB = `require('http').createServer((_, response) => response.end(String(process.pid))).listen(process.env.PORT, '127.0.0.1');`;
const WEB = `const http = require('http');
http.createServer((_, response) => {
  http.get(process.env.DB, { agent: false }, (answer) => answer.pipe(response)).on('error', (error) => response.writeHead(502).end(error.message));
}).listen(process.env.PORT, '127.0.0.1');`;

const node = (script) => ({ command: [process.execPath, '-e', script], port: 8080 });

async function twoCells(...routerFlags) {
  const box = sandbox();
  const server = await box.server();
  box.env.SKEP_SERVER = server.url;
  const cells = await Promise.all(['front', 'back'].map((id) => box.cell(server, id, '--label', `side=${id}`)));
  return { box, cells, router: await startRouter(box, server, ...routerFlags) };
}

test.each([
  { kind: 'without volumes', fields: {} },
  { kind: 'with a volume', fields: { volumes: { data: 'data' } } },
])('a web service reaches its database $kind on another cell, before and after each restarts', async ({ fields }) => {
  const { box, cells, router } = await twoCells();
  const env = { DB: 'http://${{ services.db.host }}:${{ services.db.port }}' };
  const db = { ...node(DB), ...fields, placement: { labels: { side: 'back' } } };
  const web = { ...node(WEB), env, routes: ['app.test'], after: ['db'], placement: { labels: { side: 'front' } } };
  expect(await apply(box, { services: { db, web } })).toMatchObject({ code: 0 });
  expect((await statusOf(box)).services.map(({ instances }) => instances[0].cellId)).toEqual(['back', 'front']);
  async function databasePid() {
    const { status, text } = await request(portOf(router));
    expect([status, text]).toEqual([200, expect.stringMatching(/^\d+$/)]);
    return text;
  }

  const first = await databasePid();
  await box.skep(['restart', 'shop/db']);
  const second = await databasePid();
  await box.skep(['restart', 'shop/web']);
  await Promise.all(cells.map((cell) => cell.stop('SIGKILL').then(() => cell.restart())));
  expect([second === first, await databasePid()]).toEqual([false, second]);
});

test('a route serves TLS from a secret, a new value at once, and a TCP port', async (context) => {
  needPeer(context, findOnPath('openssl'), 'apt-get install openssl');
  const [tlsPort, tcp] = [await freePort(), await freePort()];
  const { box } = await twoCells('--tls-listen', `127.0.0.1:${tlsPort}`);
  const set = (input) => box.skep(['secret', 'set', 'shop/cert'], { input });
  const statusTrusting = (pem) =>
    request(tlsPort, {
      client: https,
      servername: 'app.test',
      ca: new X509Certificate(pem).toString(),
      agent: false,
    }).then(({ status }) => status, String);
  const [first, second] = [certificateFor('app.test'), certificateFor('app.test')];

  await set(first);
  const applied = await apply(box, {
    services: { web: { ...node(DB), routes: [{ host: 'app.test', tls: 'cert' }, { tcp }] } },
  });
  expect(applied.stdout).toContain(`https://app.test:${tlsPort}`);
  await expect.poll(() => statusTrusting(first)).toBe(200);
  expect((await request(tcp)).status).toBe(200);
  expect(await set('no certificate')).toMatchObject({ code: 1 });
  expect((await set(second)).stdout).toBe('Set shop/cert (version 2)\n');
  await expect.poll(() => statusTrusting(second)).toBe(200);
});

test('a schedule runs, catches up after a restart, and a job that takes too long is stopped and retried', async () => {
  const box = sandbox();
  const dev = await box.dev();
  const history = async (job) => JSON.parse((await box.skep(['history', `shop/${job}`, '--json'])).stdout);
  const tick = { command: 'true', schedule: '* * * * * *' };
  await apply(box, { jobs: { tick, slow: { command: 'echo trying; sleep 60', timeout: '500ms', retries: 1 } } });
  const slow = await box.skep(['run', 'shop/slow']);
  expect(slow).toMatchObject({
    code: 1,
    stdout: 'trying\ntrying\n',
    stderr: expect.stringContaining('exceeded 500ms timeout'),
  });

  await dev.stop('SIGKILL');
  const backAtMs = Date.now() + 2500;
  await expect.poll(() => Date.now()).toBeGreaterThan(backAtMs);
  await dev.restart();
  const runs = await history('tick');
  expect(runs[0]).toMatchObject({ trigger: 'schedule', state: 'succeeded' });
  expect(runs.some(({ missed }) => missed?.count >= 2)).toBe(true);
  expect(new Set(runs.map(({ scheduledFor }) => scheduledFor)).size).toBe(runs.length);
  expect((await box.skep(['status', 'shop'])).stdout).toMatch(/shop\/tick missed \d+ times/);
});
