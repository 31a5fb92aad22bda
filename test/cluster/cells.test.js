import { cpSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { anLrp, aTask, bbsOf, shell } from '../support/bbs.js';
import { isAlive, processesIn, sandbox } from '../support/cluster.js';
import { cuttable } from '../support/cut.js';
import { gatedScript, pidsIn, sleeper } from '../support/workloads.js';

async function setUp(...serverFlags) {
  const box = sandbox();
  const server = await box.server(...serverFlags);
  const bbs = bbsOf(server);
  const skep = (...args) => box.skep([...args, '--server', server.url]);
  const pidsOf = (processGuid) => pidsIn(join(box.scratch(), processGuid));
  const where = async (processGuid) =>
    (await bbs.instances(processGuid))
      .map(({ state, actualLrpInstanceKey }) => `${state} ${actualLrpInstanceKey.cellId}`)
      .sort();
  async function desire(processGuid, fields) {
    const desiredLrp = anLrp(processGuid, { action: shell(sleeper(join(box.scratch(), processGuid))), ...fields });
    await bbs.call('/v1/desired_lrp/desire.r2', { desiredLrp });
    await expect.poll(() => pidsOf(processGuid)).toHaveLength(desiredLrp.instances);
  }
  const statuses = async () =>
    JSON.parse((await skep('cells', '--json')).stdout).map(({ id, status }) => `${id} ${status}`);
  return { box, server, bbs, skep, pidsOf, where, desire, statuses };
}

test('a cell that dies with its workloads: instances are replaced, tasks fail, and it can be forgotten', async () => {
  const { box, server, bbs, skep, pidsOf, where, desire, statuses } = await setUp('--lost-after', '5s');
  const a = await box.cell(server, 'a');
  const task = gatedScript(box.scratch(), 'task');
  await desire('web');
  await bbs.call('/v1/tasks/desire.r2', aTask('job', { action: shell(task.script) }));
  await expect.poll(task.starts).toHaveLength(1);
  await box.cell(server, 'b');
  expect(await skep('cells', 'remove', 'a')).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('is connected'),
  });

  await a.stop('SIGKILL');
  for (const pid of processesIn(a.dataDir)) if (isAlive(pid)) process.kill(pid, 'SIGKILL');
  await expect.poll(() => where('web')).toEqual(['RUNNING b']);
  expect((await bbs.task('job')).failureReason).toBe('cell disappeared before completion');
  expect((await skep('why', 'web')).stdout).toContain('#0 on b: replaced because its cell a was lost');
  expect(await statuses()).toEqual(['a lost', 'b ready']);
  expect((await skep('cells', 'remove', 'a')).code).toBe(0);
  expect([await statuses(), task.starts().length, pidsOf('web').length]).toEqual([['b ready'], 1, 2]);
});

test('a cell that was cut off leaves no duplicate when it returns', async () => {
  const { box, server, pidsOf, where, desire, statuses } = await setUp('--lost-after', '5s');
  const line = await cuttable(server.url);
  await box.cell(line, 'a');
  await desire('web');
  await box.cell(server, 'b');
  line.cut();
  await expect.poll(() => pidsOf('web').map(isAlive)).toEqual([true, true]);
  await expect.poll(() => where('web')).toEqual(['RUNNING b']);
  line.mend();
  await expect.poll(() => pidsOf('web').map(isAlive)).toEqual([false, true]);
  expect([await where('web'), await statuses()]).toEqual([['RUNNING b'], ['a ready', 'b ready']]);
});

test('a server that was frozen for longer than a cell may be silent declares none lost', async () => {
  const { box, server, pidsOf, where, desire, statuses } = await setUp('--lost-after', '5s');
  const a = await box.cell(server, 'a');
  await desire('web');
  process.kill(server.pid, 'SIGSTOP');
  // The cell gives up its link after 3 s, and its next attempt 3 s after that.
  await expect.poll(() => a.output.stderr).toContain('timed out');
  process.kill(server.pid, 'SIGCONT');
  await expect.poll(() => server.output.stderr.match(/cell connected/g).length).toBeGreaterThan(1);
  await expect.poll(statuses).toEqual(['a ready']);
  expect([await where('web'), pidsOf('web').length, server.output.stderr.includes('cell lost')]).toEqual([
    ['RUNNING a'],
    1,
    false,
  ]);
});

test('drain, uncordon and rebalance', async () => {
  const { box, server, bbs, skep, pidsOf, where, desire } = await setUp();
  await box.cell(server, 'a');
  await desire('web', { instances: 2 });
  const task = gatedScript(box.scratch(), 'task');
  await bbs.call('/v1/tasks/desire.r2', aTask('job', { action: shell(task.script) }));
  expect((await skep('drain', 'a', '--dry-run')).stdout).toContain('2 instances could not leave a.');

  const drain = box.start(['drain', 'a', '--server', server.url]);
  await expect
    .poll(() => drain.output.stdout)
    .toContain('web #0: its replacement cannot be placed: every compatible cell is drained');
  expect(pidsOf('web').map(isAlive)).toEqual([true, true]);
  await box.cell(server, 'b');
  await expect.poll(() => where('web')).toEqual(['RUNNING b', 'RUNNING b']);
  expect([task.starts().map(isAlive), drain.child.exitCode]).toEqual([[true], null]);
  task.open();
  expect(await drain.exited).toMatchObject({ code: 0, stdout: expect.stringContaining('a is empty') });
  expect((await bbs.task('job')).exitCode).toBe(7);

  expect((await skep('uncordon', 'a')).code).toBe(0);
  expect((await skep('rebalance', '--dry-run')).stdout).toContain('Would move 1 instance');
  expect((await skep('rebalance')).stdout).toContain('b to a, moved');
  expect(await where('web')).toEqual(['RUNNING a', 'RUNNING b']);
  await expect.poll(() => pidsOf('web').filter(isAlive)).toHaveLength(2);
});

test('a store that went back in time stops nothing until resume', async () => {
  const { box, server, bbs, skep, pidsOf, desire } = await setUp();
  await box.cell(server, 'a');
  await bbs.call('/v1/domains/upsert', { domain: 'test' });
  await desire('old');
  await server.stop();
  const copy = join(box.folder, 'copy');
  cpSync(server.dataDir, copy, { recursive: true });
  const second = await server.restart();
  await desire('new');
  await second.stop();
  rmSync(server.dataDir, { recursive: true });
  cpSync(copy, server.dataDir, { recursive: true });
  await server.restart();

  await expect.poll(async () => (await skep('resume', '--dry-run')).stdout).toContain('new #0 on a');
  expect([...pidsOf('old'), ...pidsOf('new')].map(isAlive)).toEqual([true, true]);
  expect((await skep('resume')).stdout).toContain('Resumed.');
  expect(JSON.parse((await skep('cells', '--json')).stdout)).toMatchObject([{ id: 'a', status: 'ready' }]);
  await expect.poll(() => [...pidsOf('old'), ...pidsOf('new')].map(isAlive)).toEqual([true, false]);
});
