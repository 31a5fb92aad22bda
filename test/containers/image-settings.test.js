// What a container takes from its image, and what its policy puts in the place of that.
import { mkdirSync, readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { IMAGE_ENTRYPOINT } from '../../src/model/conventions.js';
import { run, sh } from '../cell/support.js';
import { tgzOf } from '../support/archives.js';
import { file, imageOf, layerOf, startRegistry } from './images.js';
import { isolated } from './isolated.js';
import { containerCell, sharedFolder } from './support.js';

const owner = { app: 'shop', name: 'web', revision: 1 };
const folderOf = (path, mode, uid = 0) => file(path, '', { type: 'Directory', mode, uid });

isolated(import.meta, () => {
  const { folder, root } = sharedFolder();
  const base = layerOf(root);
  let registry;
  let tags = 0;
  beforeAll(async () => void (registry = await startRegistry(join(folder, 'registry'))));
  afterAll(() => registry.stop());
  const push = (config, ...layers) => registry.push('app', `v${++tags}`, imageOf([base, ...layers.map(tgzOf)], config));

  test('an app is stopped with its image’s signal unless it names one, by a restarted cell too', async () => {
    const { server, restart } = await containerCell(root);
    const cases = [
      ['SIGINT', { owner }, 2],
      ['quit', { owner }, 3],
      ['10', { owner }, 10],
      ['SIGRTMIN+3', { owner }, 15],
      ['SIGINT', { owner, stopSignal: 'SIGTERM' }, 15],
      ['SIGINT', undefined, 15],
    ];
    const action = sh('for n in 2 3 10 15; do trap "exit $n" $n; done; echo set; while :; do sleep 1; done');
    for (const [at, [StopSignal, policy]] of cases.entries()) {
      server.startInstance(`i${at}`, { rootFs: await push({ StopSignal }), policy, action });
    }
    for (const at of cases.keys()) await expect.poll(async () => (await server.output(`i${at}`)).stdout).toBe('set\n');
    await restart();
    const outcomes = await Promise.all(cases.map((_, at) => server.stop(`i${at}`)));
    expect(outcomes.map(({ exitCode }) => exitCode)).toEqual(cases.map(([, , number]) => number));
  });

  test('the stop signal goes to an image’s first process alone, unless that is a shell, and then to what is left', async () => {
    const { server } = await containerCell(root);
    const worker = '(trap "echo worker; exit" TERM; echo set; while :; do sleep 1; done) 2>/dev/null &';
    const script = `trap "sleep 1; echo master; exit" TERM; ${worker} wait`;
    // Busybox is a shell under the name -sh too, which the cell takes for some other program.
    const cases = { master: ['sh', '-c', 'exec -a -sh busybox -c "$0"', script], shell: ['sh', '-c', script] };
    const said = {};
    for (const [id, Cmd] of Object.entries(cases)) {
      server.startInstance(id, { rootFs: await push({ Cmd }), policy: { owner }, action: run(IMAGE_ENTRYPOINT, []) });
      await expect.poll(async () => (await server.output(id)).stdout).toMatch(/set\n/);
      await server.stop(id);
      said[id] = (await server.output(id)).stdout.match(/master|worker/g);
    }
    expect(said).toEqual({ master: ['master', 'worker'], shell: ['worker', 'master'] });
  });

  test('an app has HOSTNAME, which lasts if it has a volume, and a folder for each VOLUME', async () => {
    const { task } = await containerCell(root);
    const rootFs = await push({ User: 'app', Volumes: { '/var/data': {}, '/bin/sh/never': {} } });
    const script = 'touch /var/data/a && echo $(env | grep ^HOSTNAME) $(hostname) $(hostname -i | grep -c .)';
    const printed = async (volumes) => (await task(script, { rootFs, policy: { owner, volumes } })).stdout;
    expect(await printed([])).toMatch(/^HOSTNAME=(skep\w+) \1 1\n$/);
    expect(await printed([{ id: 'kept', path: '/kept' }])).toBe('HOSTNAME=shop-web shop-web 1\n');
  });

  test('arguments follow the image’s command, or take its place', async () => {
    const { task } = await containerCell(root);
    const [both, bare] = [await push({ Entrypoint: ['echo'], Cmd: ['own'] }), await push({ Cmd: ['false'] })];
    const printed = async (rootFs, args, replacesImageCommand) =>
      (await task('', { rootFs, action: run(IMAGE_ENTRYPOINT, args), policy: { replacesImageCommand } })).stdout;
    expect(await printed(both, ['a'], false)).toBe('own a\n');
    expect(await printed(both, ['a'], true)).toBe('a\n');
    expect(await printed(both, [], true)).toBe('\n');
    expect(await printed(bare, ['echo', 'a'], true)).toBe('a\n');
  });

  test('a new volume is a copy of the image’s folder, and is filled only once', async () => {
    const { task } = await containerCell(root);
    const lower = [folderOf('data', 0o1750, 1000), file('data/gone'), file('data/a', 'a', { uid: 1000, mode: 0o640 })];
    const upper = [file('data/.wh.gone', ''), file('via', '', { type: 'SymbolicLink', linkpath: '/data' })];
    const rootFs = await push({}, lower, upper);
    const inVolume = async (script, { id = 'data', path = '/data', ...more } = {}) =>
      (await task(`cd ${path}; ${script}`, { rootFs, policy: { owner, volumes: [{ id, path }] }, ...more })).stdout;
    const list = 'echo $(stat -c %n:%a:%u . *)';
    expect(await inVolume(`${list}; echo own >a`)).toBe('.:1750:1000 a:640:1000\n');
    expect(await inVolume(`${list}; cat a; rm a`)).toBe('.:1750:1000 a:640:1000\nown\n');
    expect(await inVolume('ls -A | wc -l')).toBe('0\n');
    expect(await inVolume(list, { id: 'linked', path: '/via' })).toBe('.:1750:1000 a:640:1000\n');
    expect(await inVolume(list, { id: 'absent', path: '/srv/www' })).toBe('.:755:0\n');
    const asApp = { id: 'etc', path: '/etc/own', rootFs: await push({ User: 'app' }, [file('etc/own/b')]) };
    expect(await inVolume(`touch c; ${list}`, asApp)).toBe('.:755:1000 b:644:1000 c:644:1000\n');
  });

  test('a volume that holds data is neither filled nor given away', async () => {
    const { task, dataFolder } = await containerCell(root);
    const policy = { owner, volumes: [{ id: 'data', path: '/data' }] };
    await task('mkdir /data/kept; chown 50 /data/kept', { policy });
    const rootFs = await push({}, [folderOf('data', 0o777, 1000), file('data/a')]);
    const { stdout } = await task('cd /data; echo $(stat -c %n:%a:%u . *)', { rootFs, policy });
    expect(stdout).toBe('.:700:0 kept:755:50\n');

    // As when someone restores a backup by hand.
    const restored = { owner, volumes: [{ id: 'restored', path: '/data' }] };
    await task('true', { policy: restored });
    const home = readdirSync(join(dataFolder, 'volumes')).find((name) => name.startsWith('restored'));
    mkdirSync(join(dataFolder, 'volumes', home, 'data/old'));
    writeFileSync(join(dataFolder, 'volumes', home, 'data/old/x'), '');
    expect((await task('ls /data', { rootFs, policy: restored })).stdout).toBe('old\n');
  });

  test('a working directory and the modes of files', async () => {
    const { task } = await containerCell(root);
    const rootFs = await push({ User: 'app', WorkingDir: '/srv' });
    const files = ['.ssh/id', 'constructor'].map((path) => ({ path, content: '' }));
    const found = async (workdir) => {
      const policy = { owner, workdir, files, fileModes: { '.ssh/id': 0o600 } };
      return (await task('touch x; echo $PWD $(stat -c %a:%U .ssh/id constructor)', { rootFs, policy })).stdout;
    };
    expect([await found('/opt/a'), await found('b')]).toEqual(['/opt/a 600:app 644:app\n', '/srv/b 600:app 644:app\n']);
  });

  test('the image’s HEALTHCHECK decides when it is asked for', async () => {
    const { server } = await containerCell(root);
    const Test = ['CMD-SHELL', 'echo $WORD from $(id -un); test -e /tmp/well'];
    const config = { User: 'app', Env: ['WORD=hello'], Healthcheck: { Test, Interval: 5e7, Retries: 2 } };
    const [rootFs, none] = [await push(config), await push({ Healthcheck: { Test: ['NONE'] } })];
    const policy = { owner, startupIntervalMs: 50, endsWithAction: true, imageCheck: {} };
    const [action, startTimeoutMs] = [sh('exec sleep 600'), 60_000n];
    const sickens = sh('touch /tmp/well; until [ -e /tmp/seen ]; do sleep 0.1; done; rm /tmp/well; exec sleep 600');
    const seen = await push({
      ...config,
      Healthcheck: { ...config.Healthcheck, Test: ['CMD', 'sh', '-c', `${Test[1]} && touch /tmp/seen`] },
    });
    server.startInstance('sickens', { rootFs: seen, policy, action: sickens, startTimeoutMs });
    server.startInstance('never', { rootFs, policy: { ...policy, imageCheck: { startTimeoutMs: 3000 } }, action });
    server.startInstance('unasked', { rootFs, policy: { owner }, action });
    server.startInstance('none', { rootFs: none, policy, action });
    expect((await server.outcome('sickens')).reason).toBe('Instance became unhealthy: hello from app');
    expect((await server.outcome('never')).reason).toMatch(/^Instance never healthy after/);
    await Promise.all(['unasked', 'none'].map(server.running));
  });
});
