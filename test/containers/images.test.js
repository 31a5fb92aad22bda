import { createPrivateKey, sign, X509Certificate } from 'node:crypto';
import { once } from 'node:events';
import { existsSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { IMAGE_ENTRYPOINT } from '../../src/model/conventions.js';
import { run, sh } from '../cell/support.js';
import { tarOf, tgzOf } from '../support/archives.js';
import { ARCHITECTURE, describeBlob, digestOf, imageOf, layerOf, MANIFEST, startRegistry } from './images.js';
import { isolated } from './isolated.js';
import { containerCell, sharedFolder, system } from './support.js';

const policy = { owner: { app: 'shop', name: 'web', revision: 1 } };
const file = (path, content = path, more = {}) => ({ path, content, uid: 0, gid: 0, ...more });

async function serve(handler) {
  const server = createServer(handler);
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  return `127.0.0.1:${server.address().port}`;
}

isolated(import.meta, () => {
  const { folder, root } = sharedFolder();
  const base = layerOf(root);
  const storage = join(folder, 'registry');
  let registry;
  beforeAll(async () => {
    registry = await startRegistry(storage);
    await registry.push('library/plain', 'latest', imageOf([base]));
  });
  afterAll(() => registry.stop());
  const layersIn = (dataFolder) => readdirSync(join(dataFolder, 'images/layers'));

  /** Stands before the registry. `spoil` may answer in its place. */
  const proxy = (spoil) =>
    serve(async (request, response) => {
      const answer = await fetch(`http://${registry.host}${request.url}`, {
        headers: { accept: request.headers.accept },
      });
      const body = Buffer.from(await answer.arrayBuffer());
      if (!spoil(request, response, body))
        response.writeHead(answer.status, Object.fromEntries(answer.headers)).end(body);
    });

  test('an app takes its entrypoint, environment, user and folder from the image, unless it overrides them', async () => {
    const { task } = await containerCell(root);
    const config = {
      User: 'app:staff',
      WorkingDir: '/srv/app',
      Env: ['A=image', 'B=image'],
      Entrypoint: ['sh', '-c'],
      Cmd: ['echo $A $B; id; touch x; pwd'],
    };
    const rootFs = await registry.push('app', 'v1', imageOf([base], config));
    const first = await task('', {
      rootFs,
      policy,
      action: run(IMAGE_ENTRYPOINT, []),
      environmentVariables: [{ name: 'B', value: 'own' }],
    });
    expect(first).toMatchObject({ stdout: 'image own\nuid=1000(app) gid=50(staff)\n/srv/app\n', stderr: '' });
    expect(first.system).toMatch(/^Pulling 127.*\/app:v1: 0B of [\d.]+[KM]\n(.*\n)*Pulled /);
    const second = await task('', { rootFs, action: sh('id -u; pwd', { user: 'root' }) });
    expect(second.all).toBe('0\n/root\nExit status 0\n');
  });

  test('layers stack with their owners, modes and whiteouts, and an index gives this platform', async () => {
    const { task } = await containerCell(root);
    const lower = tgzOf(['gone', 'kept', 'emptied/old', 'remade/old', 'tree/old'].map((path) => file(`x/${path}`)));
    const upper = tarOf([
      ...['.wh.gone', '.wh.tree', 'emptied/new', 'emptied/.wh..wh..opq', '.wh.remade', 'remade/new'].map((path) =>
        file(`x/${path}`, ''),
      ),
      file('owned', '', { uid: 1000, gid: 50, mode: 0o4750 }),
    ]);
    const [own, foreign] = [imageOf([base, upper, lower, upper]), imageOf([base], {}, 's390x')];
    const entries = [
      [foreign, 's390x'],
      [own, ARCHITECTURE],
    ];
    for (const [image, tag] of entries) await registry.push('multi', tag, image);
    const indexOf = (some) => {
      const manifests = some.map(([{ manifest }, architecture]) => ({
        ...describeBlob(MANIFEST, manifest),
        platform: { os: 'linux', architecture },
      }));
      return {
        manifest: Buffer.from(
          JSON.stringify({ schemaVersion: 2, mediaType: 'application/vnd.oci.image.index.v1+json', manifests }),
        ),
      };
    };
    await registry.push('multi', 'all', indexOf(entries));
    const rootFs = `docker://${registry.host}/multi#${digestOf(indexOf(entries).manifest)}`;
    expect((await task('cd /x; find * | sort; stat -c "%a %U %G" /owned', { rootFs })).stdout).toBe(
      'emptied\nemptied/new\nkept\nremade\nremade/new\n4750 app staff\n',
    );
    const other = await task('true', { rootFs: await registry.push('multi', 'other', indexOf(entries.slice(0, 1))) });
    expect(other.reason).toContain('it is built for linux/s390x');
  });

  test('basic authentication: bad credentials fail, even for an image that is cached', async () => {
    const { task } = await containerCell(root);
    const path = join(folder, 'htpasswd');
    writeFileSync(path, `me:${system('perl', '-e', `print crypt('right', '$2b$04$${'a'.repeat(21)}u')`)}\n`);
    const guarded = await startRegistry(storage, { auth: { htpasswd: { realm: 'tests', path } } });
    onTestFinished(guarded.stop);
    const pull = async (more) =>
      (await task('true', { rootFs: `docker://${guarded.host}/library/plain`, ...more })).reason;
    expect(await pull({ imageUsername: 'me', imagePassword: 'right' })).toBe('');
    expect(await pull({ imageUsername: 'me', imagePassword: 'wrong' })).toContain('refused the credentials');
    expect(await pull()).toContain('wants credentials');
  });

  test('token authentication', async () => {
    const { task } = await containerCell(root);
    const [key, certificate] = ['key.pem', 'certificate.pem'].map((name) => join(folder, name));
    system(
      'sh',
      '-c',
      `openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=tests -keyout ${key} -out ${certificate} 2>&1`,
    );
    const realm = await serve((request, response) => {
      if (request.headers.authorization !== `Basic ${btoa('me:right')}`) return response.writeHead(401).end();
      const query = new URL(request.url, 'http://localhost').searchParams;
      const [type, name, action] = query.get('scope').split(':');
      const header = {
        typ: 'JWT',
        alg: 'RS256',
        x5c: [new X509Certificate(readFileSync(certificate)).raw.toString('base64')],
      };
      const claims = {
        iss: 'tests',
        aud: query.get('service'),
        exp: 2 ** 32,
        access: [{ type, name, actions: [action] }],
      };
      const signed = [header, claims].map((part) => Buffer.from(JSON.stringify(part)).toString('base64url')).join('.');
      const signature = sign('sha256', Buffer.from(signed), createPrivateKey(readFileSync(key))).toString('base64url');
      response.end(JSON.stringify({ token: `${signed}.${signature}` }));
    });
    const token = { realm: `http://${realm}/token`, service: 'images', issuer: 'tests', rootcertbundle: certificate };
    const guarded = await startRegistry(storage, { auth: { token } });
    onTestFinished(guarded.stop);
    const pull = async (imagePassword) =>
      (await task('true', { rootFs: `docker://${guarded.host}/library/plain`, imageUsername: 'me', imagePassword }))
        .reason;
    expect([await pull('wrong'), await pull('right')]).toEqual([
      expect.stringContaining('refused the credentials'),
      '',
    ]);
  });

  test('an image needs a registry, its own or the cell’s default', async () => {
    const { task, restart } = await containerCell(root);
    expect((await task('true', { rootFs: 'docker:///plain' })).reason).toContain('--default-registry');
    await restart({ defaultRegistry: registry.host });
    expect((await task('true', { rootFs: 'docker:///plain' })).failed).toBe(false);
    expect((await task('true', { rootFs: 'docker:///plain#v9' })).reason).toMatch(
      /cannot pull plain:v9: .* does not have that image/,
    );
    expect((await task('true', { rootFs: 'docker:///a/../../b' })).reason).toContain('not of the form');
  });

  test('a registry that lies, stalls or points elsewhere fails with the cause and poisons no cache', async () => {
    const { task, dataFolder } = await containerCell(root);
    const pull = async (answer, version = 'latest', path = digestOf(base)) => {
      const host = await proxy((request, response, body) => request.url.endsWith(path) && answer(response, body));
      return (await task('true', { rootFs: `docker://${host}/library/plain#${version}` })).reason;
    };
    const pinned = digestOf(imageOf([base]).manifest);
    const faults = [
      pull(() => true, 'latest', 'latest'),
      await pull((response) => response.end(tgzOf([file('evil')]))),
      await pull((response, body) => response.end(`${body} `), pinned, pinned),
      await pull((response, body) => response.end(Buffer.concat([body, body]))),
      await pull((response) => response.writeHead(307, { location: 'http://192.0.2.2/blob' }).end()),
      await pull((response, body) => response.write(body.subarray(0, 1000), () => response.destroy()) || true),
    ];
    expect(await Promise.all(faults)).toEqual(
      [
        'timed out',
        'with the digest',
        'with the digest',
        'more than the',
        'plain HTTP is for loopback only',
        'stopped sending',
      ].map((part) => expect.stringContaining(part)),
    );
    expect(layersIn(dataFolder)).toEqual([]);
    expect(await pull(() => false)).toBe('');
  });

  test('a moved tag is pulled again, and the last pull serves while the registry is down', async () => {
    const { task, restart } = await containerCell(root);
    let isDown = false;
    const host = await proxy((_, response) => isDown && response.writeHead(503).end());
    const version = async () => (await task('cat /version', { rootFs: `docker://${host}/moving` })).stdout;
    for (const content of ['1', '2']) {
      await registry.push('moving', 'latest', imageOf([base, tgzOf([file('version', content)])]));
      expect(await version()).toBe(content);
    }
    isDown = true;
    await restart();
    expect(await version()).toBe('2');
  });

  test('no entry of a layer reaches outside it', async () => {
    const { task, scratch } = await containerCell(root);
    writeFileSync(join(scratch, 'victim'), '');
    const link = file('out', '', { type: 'SymbolicLink', linkpath: scratch });
    const layers = [
      [[link, file('out/new')], 'lies behind the link'],
      [[link, file('out/.wh.victim')], 'lies behind the link'],
      [[file('../new')], 'leads out of'],
      [[file('.wh...')], 'names nothing to delete'],
      [[file('hard', '', { type: 'Link', linkpath: join(scratch, 'victim') })], 'links to no file'],
    ];
    for (const [entries, reason] of layers) {
      const rootFs = await registry.push('hostile', 'latest', imageOf([base, tgzOf(entries)]));
      expect((await task('true', { rootFs })).reason).toContain(reason);
    }
    expect([readdirSync(scratch), existsSync(join(scratch, '../new'))]).toEqual([['victim'], false]);
  });

  test('the cache drops layers past its limit, but none that is in use, across a restart too', async () => {
    const { task, server, dataFolder, restart } = await containerCell(root, { imageCacheMb: 1 });
    const push = (tag) => registry.push('sized', tag, imageOf([base, tgzOf([file(tag)])]));
    server.startInstance('held', { rootFs: await push('a'), action: sh('exec sleep 600') });
    await server.running('held');
    const held = layersIn(dataFolder);
    await restart();
    expect((await task('cat /b', { rootFs: await push('b') })).stdout).toBe('b');
    await expect.poll(() => layersIn(dataFolder)).toEqual(held);
    await server.stop('held');
    await expect.poll(() => layersIn(dataFolder).length).toBeLessThan(2);
  });
});
