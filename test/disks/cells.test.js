// Cells and routers whose disk is full, or whose own output cannot be written.
import { randomBytes } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { apply, cluster, statusOf, writeFiles } from '../apps/support.js';
import { isAlive, sandbox } from '../support/cluster.js';
import { linesOf, pidsIn, sleeper } from '../support/workloads.js';
import { cellOn, MIB, smallDisk } from './support.js';

const cellsOf = async (box) => JSON.parse((await box.skep(['cells', '--json'])).stdout);
const statuses = async (box) => (await cellsOf(box)).map(({ status }) => status).join();
const instancesOf = async (box) => (await statusOf(box)).services.flatMap(({ instances }) => instances);

/** The cell `a` is on the small disk, and so roomy in memory that placement prefers it. */
async function twoCells(context, disk) {
  const box = sandbox();
  const { server } = await cluster(box);
  const small = await smallDisk(context, box, 'disk', { mebibytes: 16, ...disk });
  await Promise.all([
    cellOn(box, small, server, 'a', '--memory-mb', '64000'),
    box.cell(server, 'b', '--memory-mb', '1000'),
  ]);
  return { box, small };
}

test('a full cell is reported and avoided until it recovers', async (context) => {
  const { box, small } = await twoCells(context);
  const web = { command: 'sleep 600', memory: '100MB', instances: 2 };
  small.fill();
  await expect.poll(() => statuses(box)).toBe('faulty,ready');
  expect((await box.skep(['cells'])).stderr).toContain('the cell a gets no new work: its disk is full');
  expect((await apply(box, { services: { web } })).code).toBe(0);
  expect(await instancesOf(box)).toMatchObject([{ cellId: 'b' }, { cellId: 'b' }]);

  await box.skep(['scale', 'shop/web', '11', '--detach']);
  await expect
    .poll(async () => (await box.skep(['why', 'shop/web'])).stdout)
    .toContain('cannot create work: its disk is full');
  small.empty();
  await expect.poll(async () => (await instancesOf(box)).at(-1)).toMatchObject({ cellId: 'a', state: 'running' });
  expect(await statuses(box)).toBe('ready,ready');
});

test('a service, its new volume and a job go elsewhere if their source does not fit, and nothing counts as a crash', async (context) => {
  const { box } = await twoCells(context);
  const runs = join(box.scratch(), 'runs');
  writeFiles(box, { 'code/large': randomBytes(20 * MIB) });
  const work = { source: 'code', memory: '100MB' };
  const applied = await apply(box, {
    services: { db: { ...work, command: 'sleep 600', volumes: { data: 'data' } } },
    jobs: { report: { ...work, command: `echo ran | tee -a ${runs}` } },
  });
  expect(applied.code).toBe(0);
  expect(await instancesOf(box)).toMatchObject([{ cellId: 'b', crashes: 0 }]);
  const events = (await box.skep(['events'])).stdout;
  expect([events, events]).toEqual([
    expect.stringContaining('a could not create it'),
    expect.not.stringMatching(/crash/),
  ]);

  await expect.poll(() => statuses(box)).toBe('ready,ready');
  expect(await box.skep(['run', 'shop/report'])).toMatchObject({ code: 0, stdout: 'ran\n' });
  expect([linesOf(runs), await statuses(box)]).toEqual([['ran'], 'faulty,ready']);
});

test('a cell that is out of inodes counts as full', async (context) => {
  const { box } = await twoCells(context, { options: ',nr_inodes=60' });
  expect(await statuses(box)).toBe('faulty,ready');
});

test('on a full disk a check that cannot start ends nothing, and the cell starts again and adopts', async (context) => {
  const box = sandbox();
  const { server } = await cluster(box);
  const disk = await smallDisk(context, box, 'disk', { mebibytes: 16 });
  const cell = await cellOn(box, disk, server, 'a');
  const [pids, checks] = ['pids', 'checks'].map((name) => join(box.scratch(), name));
  const health = { command: `echo >>${checks} checked`, interval: '50ms', failures: 1, timeout: '60s' };
  await apply(box, { services: { web: { command: sleeper(pids), health } } });
  disk.fill();
  await expect.poll(() => statuses(box)).toBe('faulty');
  await cell.stop('SIGKILL');
  await cell.restart();
  await expect.poll(() => statuses(box)).toBe('faulty');

  const before = linesOf(checks).length;
  disk.empty();
  await expect.poll(() => linesOf(checks).length).toBeGreaterThan(before + 1);
  expect([pidsIn(pids).map(isAlive), await instancesOf(box)]).toMatchObject([[true], [{ crashes: 0 }]]);
});

test.for(['cell', 'router'])('a %s outlives a full disk for its output, and a closed pipe', async (role, context) => {
  const box = sandbox();
  let { server } = await cluster(box);
  const disk = await smallDisk(context, box, 'disk', { mebibytes: 1 });
  const log = join(disk.path, 'log');
  const own = (name) => (role === 'cell' ? ['--id', name] : ['--listen', '127.0.0.1:0']);
  const args = (name) => [
    role,
    '--insecure',
    '--server',
    server.url,
    '--data-dir',
    join(box.folder, name),
    ...own(name),
  ];
  const linked = () => server.output.stderr.split(`${role} connected`).length - 1;
  disk.fill();
  const toFile = box.start(args('a'), { via: ['sh', '-c', `exec "$@" >>${log} 2>&1`, 'sh'] });
  const toPipe = box.start(args('b'));
  for (const stream of [toPipe.child.stdout, toPipe.child.stderr]) stream.destroy();
  await expect.poll(linked).toBe(2);
  // Each of them logs the loss of its link.
  await server.stop();
  server = await server.restart();
  await expect.poll(linked).toBe(2);

  disk.empty();
  await server.stop();
  await expect.poll(() => readFileSync(log, 'utf8')).toContain('server');
  expect([toFile.pid, toPipe.pid].map(isAlive)).toEqual([true, true]);
});
