import { execFileSync } from 'node:child_process';
import { chmodSync, copyFileSync, existsSync, mkdirSync, readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gunzipSync } from 'node:zlib';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { IMAGE_ENTRYPOINT } from '../../src/model/conventions.js';
import { run, sh } from '../cell/support.js';
import { tarOf, tgzOf } from '../support/archives.js';
import { NO_REGISTRY } from '../support/cluster.js';
import {
  ARCHITECTURE,
  BUSYBOX,
  describeBlob,
  digestOf,
  file,
  imageOf,
  layerOf,
  MANIFEST,
  standBefore,
  startRegistry,
} from './images.js';
import { isolated } from './isolated.js';
import { containerCell, sharedFolder, system } from './support.js';

const policy = { owner: { app: 'shop', name: 'web', revision: 1 } };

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

  const proxy = (spoil) => standBefore(registry, spoil);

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

  test('a zstd layer of several frames is whole, and one that is not what diff_ids says is refused', async () => {
    const { task } = await containerCell(root);
    const archive = tarOf(['a', 'b', 'c'].map((name) => file(name, name.repeat(300_000))));
    const skippable = Buffer.from('502a4d180400000001020304', 'hex');
    const frames = [0, 1, 2].map((at) =>
      execFileSync('zstd', ['-c'], { input: archive.subarray(at * 300_544, at < 2 ? (at + 1) * 300_544 : undefined) }),
    );
    const pull = async (parts) => {
      const diffIds = [digestOf(gunzipSync(base)), digestOf(archive)];
      const image = imageOf([base, Buffer.concat(parts)], {}, ARCHITECTURE, diffIds);
      return task('cat /a /b /c | wc -c', { rootFs: await registry.push('zstd', 'latest', image) });
    };
    expect((await pull([skippable, frames[0], skippable, ...frames.slice(1), skippable])).stdout).toBe('900000\n');
    expect((await pull([frames[0]])).reason).toContain(`the image's diff_ids have ${digestOf(archive)}`);
    expect((await pull([frames[0], frames[1].subarray(0, 20)])).reason).toContain('zstd compression is damaged');
  });

  test('a hard link may name a symbolic link, or a FIFO that is left out', async () => {
    const { task } = await containerCell(root);
    const layer = tgzOf([
      file('soft', '', { type: 'SymbolicLink', linkpath: '/etc/group' }),
      file('hard', '', { type: 'Link', linkpath: 'soft' }),
      file('fifo', '', { type: 'FIFO' }),
      file('again', '', { type: 'Link', linkpath: 'fifo' }),
    ]);
    const rootFs = await registry.push('links', 'latest', imageOf([base, layer]));
    expect((await task('readlink /hard; head -1 /hard', { rootFs })).stdout).toBe('/etc/group\nroot:x:0:\n');
  });

  test('a folder that a layer has no entry for stays as each image had it', async () => {
    const { task } = await containerCell(root);
    const folder = (path, mode) => file(path, '', { type: 'Directory', mode, uid: 1000 });
    const bare = tgzOf(['tmp/x', 'home/app/x', 'gone/x', 'new/x'].map((path) => file(path)));
    const modes = async (...between) => {
      const rootFs = await registry.push('implied', 'latest', imageOf([base, ...between.map(tgzOf), bare]));
      return (await task('echo $(stat -c %a:%u /tmp /home/app /gone /new; cat /tmp/x)', { rootFs })).stdout;
    };
    expect(await modes([folder('gone', 0o700)], [file('.wh.gone', '')])).toBe('1777:0 755:1000 755:0 755:0 tmp/x\n');
    expect(await modes([folder('tmp', 0o750), folder('new', 0o2770)])).toBe(
      '750:1000 755:1000 755:0 2770:1000 tmp/x\n',
    );
  });

  test('a program gets the file capabilities that a container can hold, and runs without the others', async () => {
    const { task, scratch } = await containerCell(root);
    const programs = { some: 'cap_setuid,cap_net_bind_service,cap_ipc_lock=ep', none: 'cap_net_raw=ep' };
    const long = 'long'.repeat(40);
    for (const [name, capabilities] of Object.entries(programs)) {
      mkdirSync(join(scratch, long, name), { recursive: true });
      copyFileSync(BUSYBOX, join(scratch, long, name, 'grep'));
      system('setcap', capabilities, join(scratch, long, name, 'grep'));
    }
    chmodSync(scratch, 0o755);
    const layer = execFileSync('tar', ['-cz', '--xattrs', '-C', scratch, '.'], { maxBuffer: 2 ** 26 });
    const rootFs = await registry.push('capable', 'latest', imageOf([base, layer], { User: 'app' }));
    const { stdout } = await task(`for p in some none; do /${long}/$p/grep CapEff /proc/self/status; done`, { rootFs });
    expect(stdout).toBe('CapEff:\t0000000000000480\nCapEff:\t0000000000000000\n');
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

  test('a short name comes from the cell’s default registry', async () => {
    const { task, restart } = await containerCell(root);
    expect((await task('true', { rootFs: 'docker:///plain' })).reason).toContain(
      `cannot reach the registry at ${NO_REGISTRY}`,
    );
    await restart({ defaultRegistry: registry.host });
    expect((await task('true', { rootFs: 'docker:///plain' })).failed).toBe(false);
    expect((await task('true', { rootFs: 'docker:///plain#v9' })).reason).toMatch(
      /cannot pull plain:v9: .* does not have that image/,
    );
    expect((await task('true', { rootFs: 'docker:///a/../../b' })).reason).toContain('not of the form');
  });

  test('a registry that lies, breaks off or points elsewhere fails with the cause and poisons no cache', async () => {
    const { task, dataFolder } = await containerCell(root);
    const pull = async (answer, version = 'latest', path = digestOf(base)) => {
      const host = await proxy((request, response, body) => request.url.endsWith(path) && answer(response, body));
      return (await task('true', { rootFs: `docker://${host}/library/plain#${version}` })).reason;
    };
    const pinned = digestOf(imageOf([base]).manifest);
    const faults = [
      await pull((response) => response.end(tgzOf([file('evil')]))),
      await pull((response, body) => response.end(`${body} `), pinned, pinned),
      await pull((response, body) => response.end(Buffer.concat([body, body]))),
      await pull((response) => response.writeHead(307, { location: 'http://192.0.2.2/blob' }).end()),
      await pull((response) => response.writeHead(200).write('', () => response.destroy()) || true),
    ];
    expect(faults).toEqual(
      ['with the digest', 'with the digest', 'more than the', 'plain HTTP is for loopback only', 'stopped sending'].map(
        (part) => expect.stringContaining(part),
      ),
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
