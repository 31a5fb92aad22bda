// Pulls from registries that are guarded, slow, busy or behind a proxy.
import { spawn } from 'node:child_process';
import { createHash } from 'node:crypto';
import { mkdirSync, readdirSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { layerId } from '../../src/cell/runtime/oci/images/layer-store.js';
import { ID_RANGE } from '../../src/cell/runtime/oci/options.js';
import { IMAGE_ENTRYPOINT } from '../../src/model/conventions.js';
import { run, sh } from '../cell/support.js';
import { sandbox } from '../support/cluster.js';
import { fakeServer } from '../support/fake-server.js';
import { BUSYBOX, digestOf, imageOf, layerOf, standBefore, startRegistry } from './images.js';
import { isolated } from './isolated.js';
import { containerCell, sharedFolder } from './support.js';
import { startTokenRegistry } from './token-registry.js';

const of = (app) => ({ owner: { app, name: 'web', revision: 1 } });
const refusal = (response, status, message, headers) =>
  response.writeHead(status, headers).end(JSON.stringify({ errors: [{ code: 'DENIED', message }] }));

/** A real `skep cell`, since certificates and proxies come from its environment. Resolves to a way to pull there. */
async function cellWith(env) {
  const [box, server] = [sandbox(), await fakeServer()];
  onTestFinished(() => server.close());
  Object.assign(box.env, env);
  await box.cell(server, 'a', '--busybox', BUSYBOX);
  let tasks = 0;
  return async (host, fields) => {
    const rootFs = `docker://${host}/plain`;
    return (await server.runTask(`task-${++tasks}`, { rootFs, action: sh('true'), ...fields })).reason;
  };
}

async function startProxy(folder) {
  writeFileSync(join(folder, 'proxy.conf'), 'Listen 127.0.0.1\nPort 8888\nBasicAuth me secret\nLogLevel Info\n');
  const child = spawn('tinyproxy', ['-d', '-c', join(folder, 'proxy.conf')], { stdio: ['ignore', 'pipe', 'ignore'] });
  onTestFinished(() => child.kill('SIGKILL'));
  const proxy = { log: '' };
  child.stdout.on('data', (data) => (proxy.log += data));
  await expect.poll(() => proxy.log).toContain('Accepting connections');
  return proxy;
}

isolated(import.meta, () => {
  const { folder, root } = sharedFolder();
  const base = layerOf(root);
  const plain = imageOf([base], { Entrypoint: ['echo'], Cmd: ['hello'] });
  const storage = join(folder, 'registry');
  const login = { imageUsername: 'me', imagePassword: 'right' };
  const isLayer = ({ url }) => url.endsWith(digestOf(base));
  let registry;
  beforeAll(async () => {
    registry = await startRegistry(storage);
    await registry.push('plain', 'latest', plain);
  });
  afterAll(() => registry.stop());

  test('over TLS with a token server, and through HTTPS_PROXY unless NO_PROXY or loopback says otherwise', async () => {
    const [{ host, certificate }, proxy] = await Promise.all([startTokenRegistry(storage), startProxy(folder)]);
    const trusting = { NODE_EXTRA_CA_CERTS: certificate };
    const [untrusting, proxied, refused, exempt] = await Promise.all(
      [
        {},
        { ...trusting, HTTPS_PROXY: 'http://me:secret@127.0.0.1:8888' },
        { ...trusting, https_proxy: '127.0.0.1:8888' },
        { ...trusting, HTTPS_PROXY: 'http://127.0.0.1:1', NO_PROXY: `example.com, ${host.split(':')[0]}` },
      ].map(cellWith),
    );
    expect(await untrusting(host, login)).toMatch(/self.signed certificate/);
    expect(await exempt(host, { ...login, imagePassword: 'old' })).toMatch(
      /refused the credentials: that password has/,
    );
    expect(await exempt(host, login)).toBe('');
    expect(proxy.log).not.toContain('CONNECT 192');
    expect(await proxied(host, login)).toBe('');
    await expect.poll(() => proxy.log).toContain(`CONNECT ${host}`);
    expect(await refused(host, login)).toMatch(/HTTPS_PROXY is set.*407/);
    expect(await refused(registry.host)).toBe('');
  });

  test('work without credentials gets those of the cell’s Docker configuration, as it is at each pull', async () => {
    const { host, certificate } = await startTokenRegistry(storage);
    const home = join(folder, 'docker');
    mkdirSync(home);
    const helper = (name, script) => writeFileSync(join(home, `docker-credential-${name}`), script, { mode: 0o755 });
    helper('good', `#!/bin/sh\n[ "$1 $(cat)" = "get ${host}" ] && echo '{"Username":"me","Secret":"right"}'`);
    helper('token', `#!/bin/sh\necho '{"Username":"<token>","Secret":"refresh-me"}'`);
    helper('empty', '#!/bin/sh\necho credentials not found in native keychain; exit 1');
    helper('broken', '#!/bin/sh\necho the keychain is locked; exit 1');
    const env = { NODE_EXTRA_CA_CERTS: certificate, DOCKER_CONFIG: home, PATH: `${home}:${process.env.PATH}` };
    const pull = await cellWith(env);
    expect(await pull(host)).toContain('wants credentials');
    const auths = (password) => ({ [`https://${host}/v1/`]: { auth: btoa(`me:${password}`) } });
    for (const [config, want] of [
      [{ auths: auths('right') }, /^$/],
      [`\ufeff${JSON.stringify({ auths: auths('right') }, null, '\t').replaceAll('\n', '\r\n')}`, /^$/],
      [{ auths: auths('old') }, /refused the credentials of the cell's Docker configuration/],
      [{ auths: { 'other.example.com': { auth: btoa('me:right') } } }, /wants credentials/],
      [{ auths: { [host]: {} }, credsStore: 'good' }, /^$/],
      [{ credsStore: 'broken', credHelpers: { [host]: 'token' } }, /^$/],
      [{ auths: auths('right'), credsStore: 'empty' }, /^$/],
      [{ credsStore: 'broken' }, /docker-credential-broken failed: the keychain is locked/],
      [{ credsStore: 'absent' }, /docker-credential-absent, which is not on the cell's PATH/],
      ['{"auths": {', /is not a JSON object/],
    ]) {
      writeFileSync(join(home, 'config.json'), typeof config === 'string' ? config : JSON.stringify(config));
      expect(await pull(host), JSON.stringify(config)).toMatch(want);
    }
    expect(await pull(host, login)).toBe('');
  });

  test('a registry that asks for a pause gets it, and its message is shown', async () => {
    const { task } = await containerCell(root);
    const askedAtMs = [];
    let wait = '2';
    const host = await standBefore(registry, (_, response) => {
      const isRefused = askedAtMs.push(performance.now()) === 1;
      return isRefused && refusal(response, 429, 'You have reached your\npull rate limit.', { 'retry-after': wait });
    });
    const first = await task('true', { rootFs: `docker://${host}/plain` });
    expect(first.failed).toBe(false);
    expect(first.system).toMatch(/Waiting 2s, because .* status 429: You have reached your pull rate limit\./);
    expect(askedAtMs[1] - askedAtMs[0]).toBeGreaterThan(1990);

    [askedAtMs.length, wait] = [0, new Date(Date.now() + 1_800_000).toUTCString()];
    for (const tag of ['a', 'b']) {
      const { reason } = await task('true', { rootFs: `docker://${host}/plain#${tag}` });
      expect(reason).toMatch(/pull rate limit\. \(it is not to be asked again for (29|30)m/);
    }
    expect(askedAtMs).toHaveLength(1);
  });

  test('a first byte may take long, but a restart that can do without the registry does not wait for it', async () => {
    const [fresh, warm] = [await containerCell(root), await containerCell(root)];
    let isHung = false;
    const hung = await standBefore(registry, () => isHung);
    const slow = await standBefore(registry, async (request) => isLayer(request) && setTimeout(11_000, false));
    await warm.task('true', { rootFs: `docker://${hung}/plain` });
    isHung = true;
    const [waited, restarted] = await Promise.all([
      fresh.task('true', { rootFs: `docker://${slow}/plain` }),
      warm.task('true', { rootFs: `docker://${hung}/plain` }),
    ]);
    expect([waited.reason, restarted.reason]).toEqual(['', '']);
    expect(restarted.system).toMatch(/Using the image that was last pulled .* no answer within 10s/);
  });

  test.each([true, false])(
    'a layer that keeps breaking off is resumed (the registry knows ranges: %s)',
    async (knows) => {
      const { task } = await containerCell(root);
      const step = Math.ceil(base.length / 6.5);
      const ranges = [];
      const host = await standBefore(registry, (request, response, body, head) => {
        if (!isLayer(request)) return false;
        ranges.push(request.headers.range);
        const [whole, part] = knows ? [body, step] : [base, step * ranges.length];
        if (knows) head();
        if (part >= whole.length) return response.end(whole);
        response.write(whole.subarray(0, part), () => response.socket.end());
        return true;
      });
      expect((await task('true', { rootFs: `docker://${host}/plain` })).reason).toBe('');
      expect(ranges.length).toBeGreaterThan(6);
      expect(ranges.slice(1)).toEqual(ranges.slice(1).map(() => expect.stringMatching(/^bytes=[1-9]\d*-$/)));
    },
  );

  test('instances that start together share one look-up, which outlasts the first of them', async () => {
    const { server, task } = await containerCell(root);
    const asked = [];
    let release;
    const released = new Promise((resolve) => (release = resolve));
    const host = await standBefore(registry, ({ url }) => asked.push(url) && released);
    const ids = ['a', 'b', 'c', 'd'];
    for (const id of ids) server.startInstance(id, { rootFs: `docker://${host}/plain`, action: sh('exec sleep 600') });
    // Containers begin in the order in which they came.
    await task('true');
    await server.stop('a');
    release(false);
    for (const id of ids.slice(1)) await server.running(id);
    expect(asked).toHaveLength(3);
  });

  test('an app starts a digest that it was given without the registry, and no other app does', async () => {
    const { task, restart } = await containerCell(root);
    let [password, asked] = ['right', 0];
    const host = await standBefore(registry, ({ headers }, response) => {
      asked++;
      const isKnown = headers.authorization === `Basic ${btoa(`me:${password}`)}`;
      return !isKnown && refusal(response, 401, 'the token has expired', { 'www-authenticate': 'Basic realm="x"' });
    });
    const [tag, digest] = [`docker://${host}/plain`, `docker://${host}/plain#${digestOf(plain.manifest)}`];
    expect((await task('true', { rootFs: tag, policy: of('shop'), ...login })).reason).toBe('');
    await restart();
    [password, asked] = ['renewed', 0];
    const renewed = { imageUsername: 'me', imagePassword: 'renewed' };
    expect((await task('true', { rootFs: digest, policy: of('shop'), ...renewed })).reason).toBe('');
    expect(asked).toBe(0);
    for (const rootFs of [tag, digest]) {
      expect((await task('true', { rootFs, policy: of('other') })).reason).toContain('wants credentials');
    }
    const unpinned = await task('true', { rootFs: tag, policy: of('shop'), ...login });
    expect([unpinned.reason, unpinned.system]).toEqual(['', expect.stringMatching(/last pulled .* token has expired/)]);
  });

  test('what the first release pulled still runs, with the registry down or up, and is not pulled again', async () => {
    const { task, dataFolder, restart } = await containerCell(root);
    let isDown = false;
    const host = await standBefore(registry, (_, response) => isDown && response.writeHead(503).end());
    const work = { rootFs: `docker://${host}/plain`, action: run(IMAGE_ENTRYPOINT, []) };
    await task('', work);
    const [names, layers] = ['names', 'layers'].map((name) => join(dataFolder, 'images', name));
    const [layer] = readdirSync(layers);
    renameSync(join(layers, layer), join(layers, layerId(digestOf(base), ID_RANGE.first)));
    writeFileSync(
      join(layers, layerId(digestOf(base), ID_RANGE.first), 'layer.json'),
      '{"bytes":1,"hidesLower":false}',
    );
    for (const name of readdirSync(names)) rmSync(join(names, name));
    const key = createHash('sha256').update(JSON.stringify([host, ['plain'], 'latest', null]));
    const image = { digest: digestOf(plain.manifest), layers: [{ digest: digestOf(base), size: base.length }] };
    const settings = { user: '', folder: '', env: [], entrypoint: ['echo', 'hello'], repository: 'plain' };
    writeFileSync(join(names, key.digest('hex')), JSON.stringify({ ...image, ...settings }));
    await restart();
    for (isDown of [true, false]) {
      expect(await task('', work)).toMatchObject({ stdout: 'hello\n', system: expect.not.stringContaining('Pulling') });
    }
  });
});
