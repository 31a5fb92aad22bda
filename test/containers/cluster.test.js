// Containers under the real commands.
import { readdirSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { apply, statusOf, urlsIn } from '../apps/support.js';
import { checkExec } from '../cell/exec-checks.js';
import { sh } from '../cell/support.js';
import { sandbox } from '../support/cluster.js';
import { fakeServer } from '../support/fake-server.js';
import { BUSYBOX, imageOf, layerOf, startRegistry } from './images.js';
import { isolated } from './isolated.js';
import { EVERYWHERE, leftovers, rootFs, sharedFolder } from './support.js';

const inBusyboxCell = ['--busybox', BUSYBOX];

/** Counts the connections that are open at once, and keeps the line that each one sends. */
function witness(port) {
  const seen = { open: 0, most: 0, lines: [] };
  const server = createServer((socket) => {
    seen.most = Math.max(seen.most, ++seen.open);
    socket.on('data', (data) => seen.lines.push(String(data).trim()));
    socket.on('error', () => {}).on('end', () => seen.open--);
  }).listen(port, '0.0.0.0');
  onTestFinished(() => void server.close());
  return seen;
}

isolated(import.meta, () => {
  const { folder, root } = sharedFolder();
  let registry, image;
  beforeAll(async () => {
    registry = await startRegistry(join(folder, 'registry'));
    const config = {
      User: 'app',
      WorkingDir: '/home/app',
      Cmd: ['sh', '-c', 'echo here >marker; exec httpd -f -p 80'],
    };
    await registry.push('web', 'v1', imageOf([layerOf(root)], config));
    image = `${registry.host}/web:v1`;
  });
  afterAll(() => registry.stop());

  test('a container that listens only on loopback is told so', async () => {
    const box = sandbox();
    const dev = await box.dev(...inBusyboxCell);
    const web = {
      image,
      user: 'root',
      command: 'exec httpd -f -p 127.0.0.1:80',
      port: 80,
      health: { start_timeout: '3s' },
    };
    const { stderr } = await apply(box, { services: { web } });
    expect(stderr).toMatch(/refused. It listens on 127.0.0.1:80, not on [\d.]+:80. Have it listen on 0.0.0.0/);
    // A kill could fall in the container's removal, and later tests would find what is left.
    await dev.stop();
  });

  test('a cell without runc says so once, and why names the cause', async () => {
    const box = sandbox();
    const dev = await box.dev('--runc', '/no/runc', '--stack', `busybox=${root}`);
    await apply(box, { services: { web: { image }, other: { stack: 'busybox', command: 'true' } } }, '--detach');
    for (const name of ['shop/web', 'shop/other']) {
      await expect
        .poll(async () => (await box.skep(['why', name])).stdout)
        .toContain('its --runc, /no/runc, is not a program');
    }
    expect(dev.output.stderr.match(/runs no containers/g)).toHaveLength(1);
  });

  test('an app runs from its image, with exec and usage, and leaves nothing when skep dev stops', async () => {
    const box = sandbox();
    const dev = await box.dev(...inBusyboxCell);
    const web = { image, port: 80, instances: 2, memory: '64MB', env: { WORD: 'hello' } };
    const URL = 'http://${{ services.web.host }}:${{ services.web.port }}/marker';
    const applied = await apply(box, {
      services: { web },
      jobs: { get: { image, env: { URL }, command: 'wget -qO- $URL' } },
    });
    expect(applied).toMatchObject({ code: 0, stderr: `Cluster: local (${dev.url})\n` });
    expect(await (await fetch(`${urlsIn(applied)[0]}/marker`)).text()).toBe('here\n');
    await checkExec(box);
    expect((await statusOf(box)).usage[1].now.memoryBytes).toBeGreaterThan(10_000);
    expect(await box.skep(['run', 'shop/get'])).toMatchObject({ code: 0, stdout: 'here\n' });
    const byName = await box.skep(['run', 'shop/get', '--', 'wget', '-qO-', 'http://web/marker']);
    expect(byName).toMatchObject({ code: 0, stdout: 'here\n' });
    await dev.stop();
    expect(leftovers(join(dev.dataDir, 'cell'))).toEqual([]);
  });

  test('a service with a volume keeps its data through an update, a crash, a drain and a lost cell, and never runs twice', async () => {
    const box = sandbox();
    const server = await box.server('--lost-after', '4s');
    box.env.SKEP_SERVER = server.url;
    const cells = Object.fromEntries(
      await Promise.all(['a', 'b'].map(async (id) => [id, await box.cell(server, id, ...inBusyboxCell)])),
    );
    // Each copy counts its start in the volume, and holds a connection to the test for as long as it lives.
    const seen = witness(7000);
    const command = `trap 'sleep 0.5; exit' TERM; echo -n x >>/data/starts
      (trap '' TERM; { cat /data/starts; sleep 600; } | nc 10.213.0.1 7000) & wait`;
    const deploy = (VERSION) =>
      apply(box, {
        services: { db: { image, command, env: { VERSION }, volumes: { data: '/data' }, stop: { timeout: '1s' } } },
      });
    const started = (count) => expect.poll(() => seen.lines.at(-1)).toBe('x'.repeat(count));
    const instance = async () => (await statusOf(box)).services[0].instances[0];

    expect((await deploy('1')).code).toBe(0);
    await started(1);
    const { cellId } = await instance();
    expect((await deploy('2')).code).toBe(0);
    await started(2);
    await box.skep(['exec', 'shop', '--', 'kill', '-9', '-1']);
    await started(3);

    expect((await box.skep(['drain', cellId, '--force'])).code).toBe(0);
    await expect.poll(() => seen.open).toBe(0);
    await box.skep(['uncordon', cellId]);
    await started(4);

    await expect.poll(async () => (await instance()).state).toBe('running');
    await cells[cellId].stop('SIGKILL');
    await expect.poll(async () => (await box.skep(['cells'])).stdout).toMatch(/lost|missing/);
    cells[cellId] = await cells[cellId].restart();
    await expect.poll(instance).toMatchObject({ state: 'running', cellId });
    expect((await box.skep(['exec', 'shop', '--', 'cat', '/data/starts'])).stdout).toBe('xxxx');

    await box.skep(['remove', 'shop', '--yes']);
    await expect.poll(() => leftovers(cells[cellId].dataDir)).toEqual([]);
    expect(seen).toEqual({ open: 0, most: 1, lines: ['x', 'xx', 'xxx', 'xxxx'] });
    expect(readdirSync(join(cells[cellId].dataDir, 'volumes'))).toHaveLength(1);
  });

  test(
    'after 100 containers and a kill -9 of the cell among them, each ran once and nothing is left',
    { timeout: 300_000 },
    async () => {
      const [box, server] = [sandbox(), await fakeServer()];
      onTestFinished(() => server.close());
      let cell = await box.cell(server, 'a', '--stack', `busybox=${root}`, ...inBusyboxCell);
      server.startInstance('stays', { rootFs, ports: [80], action: sh('echo $$; exec sleep 600') });
      const before = await server.running('stays');

      const ids = Array.from({ length: 100 }, (_, index) => `task-${index}`);
      const order = (id, index) =>
        server.startTask(id, {
          rootFs,
          action: sh('echo once'),
          egressRules: EVERYWHERE,
          diskMb: index % 10 === 0 ? 8 : 0,
        });
      ids.forEach(order);
      await server.outcome(ids[20]);
      await cell.stop('SIGKILL');
      cell = await cell.restart();
      ids.forEach(order);
      const outcomes = await Promise.all(ids.map(server.outcome));
      expect(outcomes.filter(({ failed }) => failed)).toEqual([]);
      for (const id of ids) expect((await server.output(id)).stdout).toBe('once\n');

      expect(server.reports.get('stays')).toEqual(before);
      expect((await server.stop('stays')).exitCode).toBe(143);
      await expect.poll(() => leftovers(cell.dataDir), { interval: 250, timeout: 120_000 }).toEqual([]);
    },
  );
});
