// Routes that ask for HTTPS, from the manifest to the handshake.
import { once } from 'node:events';
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import https from 'node:https';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import tls from 'node:tls';
import { expect, onTestFinished, test } from 'vitest';
import { certify, makeAuthority } from '../../src/platform/certificates/signing.js';
import { newKeyPair } from '../../src/platform/certificates/keys.js';
import { onPostgres } from '../failover/servers.js';
import { sandbox } from '../support/cluster.js';
import { ownPostgres } from '../support/postgres.js';
import { startPebble } from './pebble.js';
import { outputOf } from './peers.js';
import { answering, freePort, portOf, request, startRouter } from './support.js';

const APP = `require('http').createServer((q, r) => r.end(q.headers['x-forwarded-proto'])).listen(process.env.PORT, '127.0.0.1')`;
const DAY_MS = 86_400_000;

function writeManifest(box, ...routes) {
  const web = { command: [process.execPath, '-e', APP], port: 8080, routes, rollout: { watch: 0 } };
  writeFileSync(join(box.folder, 'skep.yaml'), JSON.stringify({ app: 'shop', services: { web } }));
}

const secureGet = (port, ca, host = 'shop.test') => request(port, { client: https, host, servername: host, ca });

async function serialAt(port, ca) {
  const socket = tls.connect({ host: '127.0.0.1', port, servername: 'shop.test', ca });
  await once(socket, 'secureConnect');
  const { serialNumber } = socket.getPeerCertificate();
  socket.destroy();
  return serialNumber;
}

/** A cell and two routers, which Pebble asks in turn. */
async function cluster(box, pebble, servers) {
  const server = { url: servers.map(({ url }) => url).join(',') };
  const tlsPorts = [await freePort(), await freePort()];
  const start = (port) => startRouter(box, server, '--data-dir', `router-${port}`, '--tls-listen', `127.0.0.1:${port}`);
  const [routers] = await Promise.all([Promise.all(tlsPorts.map(start)), box.cell(server, 'cell')]);
  pebble.door.ports = routers.map(portOf);
  const skep = (...words) => box.skep([...words, '--server', server.url]);
  await skep('settings', 'set', 'acme.directory', pebble.directory);
  const problems = async () => JSON.parse((await skep('problems', '--json')).stdout);
  return { skep, routers, tlsPorts, problems };
}

test('one order serves two routers, and its renewal fails no request', { timeout: 180_000 }, async (context) => {
  const box = sandbox();
  const pebble = await startPebble(context, box, { certificateValidityPeriod: 45 });
  const server = await box.server();
  const { skep, routers, tlsPorts } = await cluster(box, pebble, [server]);
  await skep('settings', 'set', 'acme.email', 'ops@shop.test');
  writeManifest(box, 'https://shop.test');
  pebble.door.isHeld = true;
  const applying = box.start(['apply', '--server', server.url]);
  await expect.poll(() => applying.output.stdout).toMatch('certificate for shop.test: the CA is checking');
  pebble.door.release();
  expect(await applying.exited).toMatchObject({
    code: 0,
    stdout: expect.stringMatching(/✓ web .* https:\/\/shop.test:\d+/),
  });

  const serials = async () => [...new Set(await Promise.all(tlsPorts.map((port) => serialAt(port, pebble.root))))];
  const first = await serials();
  expect([first.length, pebble.orders(), new Set(pebble.door.asked).size]).toEqual([1, 1, 2]);
  expect(await request(portOf(routers[0]), { host: 'shop.test:8080', path: '/a?b', method: 'POST' })).toMatchObject({
    status: 308,
    headers: { location: `https://shop.test:${tlsPorts[0]}/a?b` },
  });
  expect((await request(portOf(routers[0]), { host: 'shop.test' })).headers.location).toBe('https://shop.test/');

  let [isRenewed, answers] = [false, new Set()];
  const load = tlsPorts.map(async (port) => {
    while (!isRenewed) {
      answers.add(await secureGet(port, pebble.root).then(({ text }) => text, String));
      // Full speed from the second order on. Until then, half a minute of handshakes would only take up both cores.
      if (pebble.orders() < 2) await sleep(100);
    }
  });
  onTestFinished(() => void (isRenewed = true));
  await expect.poll(serials, { timeout: 60_000, interval: 250 }).not.toContain(first[0]);
  isRenewed = true;
  await Promise.all(load);
  expect([[...answers], pebble.orders()]).toEqual([['https'], 2]);

  const { stdout } = await skep('status', 'shop');
  expect(stdout).toMatch(/LAST MINUTE +REQUESTS\/S +ERRORS +MEDIAN +P99\nweb +[\d.]+ +0% +[\d.]+m?s/);
  expect(stdout).toMatch(/CERTIFICATE .*\nshop.test +127.0.0.1:\d+ +\d{4}-/);
  const files = readdirSync(server.dataDir, { withFileTypes: true }).filter((entry) => entry.isFile());
  expect(files.filter(({ name }) => readFileSync(join(server.dataDir, name)).includes('PRIVATE KEY'))).toEqual([]);
});

test(
  'a refused order is a problem in the CA’s words, and waits until an apply',
  { timeout: 180_000 },
  async (context) => {
    const box = sandbox();
    const pebble = await startPebble(context, box, { domainBlocklist: ['banned.test'] });
    const { skep, routers, tlsPorts, problems } = await cluster(box, pebble, [await box.server()]);
    writeManifest(box, 'https://shop.test', 'https://banned.test', 'https://lost.test', 'https://shop.localhost');
    expect((await skep('apply')).stdout).toMatch(/! web.*has no certificate for shop.test.*settings set acme.email/s);
    expect(pebble.orders()).toBe(0);
    expect((await secureGet(tlsPorts[0], (await skep('local-ca')).stdout, 'shop.localhost')).text).toBe('https');

    pebble.door.ports = [await answering('parked')];
    await pebble.breakDns('lost.test');
    await skep('settings', 'set', 'acme.email', 'ops@shop.test');
    const said = async () =>
      (await problems()).map(({ message, cause, remedy }) => `${message}. ${cause} ${remedy}`).sort();
    await expect
      .poll(said)
      .toEqual([
        expect.stringMatching(/banned.test. The CA says: .*`tls: SECRET`/),
        expect.stringMatching(/lost.test. The CA says: .*DNS/),
        expect.stringMatching(/shop.test. The CA says: .*parked.* port 80 .* tries again at/),
      ]);
    expect((await skep('status')).stdout).toMatch(/shop +degraded/);
    expect(pebble.orders()).toBe(2);

    pebble.door.ports = routers.map(portOf);
    writeManifest(box, 'https://shop.test');
    expect((await skep('apply')).stdout).toMatch('✓ web');
    expect((await secureGet(tlsPorts[1], pebble.root)).text).toBe('https');
    await expect.poll(problems).toEqual([]);
  },
);

test('an order goes on at the next server after a failover in its middle', { timeout: 180_000 }, async (context) => {
  const box = sandbox();
  const pebble = await startPebble(context, box);
  const database = await onPostgres(box, await ownPostgres(context));
  const servers = [await database.server('a'), await database.server('b')];
  const { skep, tlsPorts } = await cluster(box, pebble, servers);
  await skep('settings', 'set', 'acme.email', 'ops@shop.test');
  writeManifest(box, 'https://shop.test');
  pebble.door.isHeld = true;
  await skep('apply', '--detach');
  await expect.poll(() => pebble.door.held.length).toBeGreaterThan(0);
  await servers[0].stop('SIGKILL');
  pebble.door.release();
  for (const port of tlsPorts)
    await expect
      .poll(() => secureGet(port, pebble.root), { timeout: 60_000, interval: 250 })
      .toMatchObject({ text: 'https' });
  expect([pebble.orders(), pebble.issued()]).toEqual([1, 1]);
});

test('under skep dev the same manifest gets its certificate from the local CA, which curl can trust', async (context) => {
  const box = sandbox();
  const dev = await box.dev();
  writeManifest(box, 'https://shop.test');
  const { stdout } = await box.skep(['apply']);
  expect(stdout).toMatch('skep local-ca');
  writeFileSync(join(box.folder, 'ca.pem'), (await box.skep(['local-ca'])).stdout);
  const ports = [new URL(dev.routerUrl).port, /https:\/\/shop.test:(\d+)/.exec(stdout)[1]];
  const local = ['--noproxy', '*', ...ports.flatMap((port) => ['--resolve', `shop.test:${port}:127.0.0.1`])];
  const flags = ['-sSL', '--cacert', join(box.folder, 'ca.pem'), '-w', ' %{http_version}', ...local];
  expect(await outputOf(context, 'curl', [...flags, `http://shop.test:${ports[0]}/`])).toBe('https 2');
});

test('a certificate that would break a route is refused, and the one in use goes on', async () => {
  const box = sandbox();
  await box.dev();
  const life = { commonName: 'test', validFromMs: Date.now() - 9 * DAY_MS, expiresAtMs: Date.now() + 90 * DAY_MS };
  const [ca, own, other] = [await makeAuthority({ ...life, commonName: 'ca' }), await newKeyPair(), await newKeyPair()];
  const signed = (more) => certify(ca, own.publicKey, { ...life, hosts: ['*.shop.test'], ...more });
  const set = (input) => box.skep(['secret', 'set', 'shop/cert'], { input });
  const good = await signed();
  const elsewhere = (await signed({ hosts: ['other.test'] })) + own.privateKey;
  writeManifest(box, { host: 'https://a.shop.test', tls: 'cert' });

  expect(await set(good + other.privateKey)).toMatchObject({
    code: 0,
    stderr: expect.stringMatching('no route can use it'),
  });
  await set(elsewhere);
  expect(await box.skep(['apply'])).toMatchObject({ code: 1, stderr: expect.stringMatching('not for a.shop.test') });
  await set(`\uFEFF${own.privateKey}${good}${ca.cert}`.replaceAll('\n', '\r\n'));
  const port = Number(/https:\/\/a.shop.test:(\d+)/.exec((await box.skep(['apply'])).stdout)[1]);

  for (const [value, cause] of [
    [good + other.privateKey, 'a key that is not that of its first certificate'],
    [(await signed({ expiresAtMs: Date.now() - DAY_MS })) + own.privateKey, 'expired on'],
    [(await signed({ validFromMs: Date.now() + DAY_MS })) + own.privateKey, 'not valid before'],
    [elsewhere, 'for other.test, not for a.shop.test'],
    [good.trimEnd() + own.privateKey, 'joined without a line break'],
    [own.privateKey + good + ca.cert.replace(/\n.{64}/, ''), 'damaged'],
  ])
    expect(await set(value)).toMatchObject({ code: 1, stderr: expect.stringMatching(cause) });
  expect((await secureGet(port, ca.cert, 'a.shop.test')).text).toBe('https');
});
