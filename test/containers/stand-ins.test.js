// The images that people bring, with the manifest lines that their documentation suggests.
import { join } from 'node:path';
import pg from 'pg';
import { expect, onTestFinished, test } from 'vitest';
import { apply, statusOf, writeFiles } from '../apps/support.js';
import { sandbox } from '../support/cluster.js';
import { needPeer } from '../support/peers.js';
import { BUSYBOX, file, imageOf, layerOf, startRegistry } from './images.js';
import { tgzOf } from '../support/archives.js';
import { isolated } from './isolated.js';
import { hasStandInPeers, pushStandIns } from './stand-ins.js';
import { sharedFolder, system } from './support.js';

async function devWithMirror(folder) {
  const registry = await startRegistry(join(folder, 'registry'));
  onTestFinished(registry.stop);
  const box = sandbox();
  const dev = await box.dev('--busybox', BUSYBOX);
  onTestFinished(() => dev.stop());
  await box.skep(['settings', 'set', 'images.mirror', registry.host]);
  return { box, registry };
}

async function connect(address) {
  const client = new pg.Client(`postgres://postgres:secret@${address}/postgres`).on('error', () => {});
  await client.connect();
  onTestFinished(() => client.end());
  return client;
}

isolated(import.meta, () => {
  const { folder, root } = sharedFolder();

  test(
    'PostgreSQL, Redis and nginx start, take writes, stop cleanly and keep their data through a deploy',
    { timeout: 300_000 },
    async (context) => {
      needPeer(context, hasStandInPeers(), 'run .ci/peers/postgresql.sh and .ci/peers/images.sh');
      const { box, registry } = await devWithMirror(folder);
      await pushStandIns(registry, root, folder);
      await box.skep(['secret', 'set', 'shop/password'], { input: 'secret' });
      const services = {
        db: {
          image: 'postgres',
          args: ['-c', 'max_connections=42'],
          env: { POSTGRES_PASSWORD: '${{ secrets.password }}' },
          shm_size: '128MB',
          port: 5432,
          volumes: { data: '/var/lib/postgresql' },
        },
        cache: { image: 'redis', args: ['redis-server', '--save', 3600, 1], port: 6379, volumes: { data: '/data' } },
        web: { image: 'nginx', port: 80, volumes: { html: '/usr/share/nginx/html' } },
      };
      const deploy = async (VERSION) => {
        const applied = await apply(box, { services, env: { VERSION } });
        expect(applied, applied.stderr).toMatchObject({ code: 0, stderr: expect.not.stringContaining('warning') });
        const [cache, db, web] = (await statusOf(box)).services.map(({ instances }) => instances[0].address);
        return {
          db: await connect(db),
          redis: (...words) => system('redis-cli', '-u', `redis://${cache}`, ...words).trim(),
          get: async (path) => (await fetch(`http://${web}${path}`)).text(),
        };
      };
      const inside = async (name, script) =>
        (await box.skep(['exec', `shop/${name}`, '--', 'sh', '-c', script])).stdout;
      const logOf = (name) => box.skep(['logs', `shop/${name}`]).then(({ stdout, stderr }) => stdout + stderr);

      const first = await deploy('1');
      await first.db.query("create table notes as select 'kept' as note");
      expect((await first.db.query('show max_connections')).rows).toEqual([{ max_connections: '42' }]);
      expect(first.redis('set', 'note', 'kept')).toBe('OK');
      expect(await inside('cache', 'stat -c %U /proc/$(pidof redis-server)')).toBe('redis\n');
      expect(await first.get('/')).toBe('Welcome');
      await inside('web', 'cd /usr/share/nginx/html; echo -n kept >note; echo -n Changed >index.html');

      // The first client stays connected, and idle.
      const second = await deploy('2');
      expect((await second.db.query('select note from notes')).rows).toEqual([{ note: 'kept' }]);
      expect(second.redis('get', 'note')).toBe('kept');
      expect([await second.get('/note'), await second.get('/')]).toEqual(['kept', 'Changed']);
      expect(await logOf('db')).toMatch(/fast shutdown request.*database system is shut down.*was shut down at/s);
      expect(await logOf('web')).toMatch(/GET \/ HTTP.*SIGQUIT/s);
      for (const name of Object.keys(services)) expect(await logOf(name)).not.toMatch(/recovery|exceeded/);
    },
  );

  test('a source runs as a user other than root, wherever the image would have it', async () => {
    const { box, registry } = await devWithMirror(folder);
    const own = tgzOf([file('srv/lib/kept'), file('srv/lib/word', 'image')]);
    await registry.push('library/bare', 'latest', imageOf([layerOf(root)]));
    await registry.push('library/built', 'latest', imageOf([layerOf(root), own], { User: 'app', WorkingDir: '/srv' }));
    writeFiles(box, { 'src/lib/word': 'source' });
    const work = {
      source: 'src',
      build: 'touch lib/built',
      files: { '.ssh/id': { text: 'key', mode: '0600' } },
      command: 'echo $PWD $(id -un; cat lib/word; echo; ls lib; stat -c %a .ssh/id)',
    };
    const jobs = {
      bare: { ...work, image: 'bare', user: 'app' },
      built: { ...work, image: 'built' },
      chosen: { ...work, image: 'bare', user: '1000:50', workdir: '/etc' },
    };
    const applied = await apply(box, { jobs });
    expect(applied.code, applied.stderr).toBe(0);
    const runs = await Promise.all(Object.keys(jobs).map((name) => box.skep(['run', `shop/${name}`])));
    expect(runs.map(({ stdout, stderr }) => stdout || stderr)).toEqual([
      '/app app source built word 600\n',
      '/srv app source built kept word 600\n',
      '/etc app source built word 600\n',
    ]);
  });
});
