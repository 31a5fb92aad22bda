import { join } from 'node:path';
import { expect, test } from 'vitest';
import { Task_State } from '../../src/model/schemas.js';
import { anLrp, aTask, bbsOf, shell } from '../support/bbs.js';
import { isAlive, sandbox } from '../support/cluster.js';
import { gatedScript, pidsIn, sleeper } from '../support/workloads.js';

async function cluster(box, victim) {
  if (victim === 'dev') {
    const dev = await box.dev();
    return { api: dev, victim: dev };
  }
  const server = await box.server();
  const cell = await box.cell(server, 'a');
  return { api: server, victim: victim === 'server' ? server : cell };
}

const states = async (bbs) => (await bbs.instances('web')).map(({ state }) => state);

test.each(['server', 'cell', 'dev'])('kill -9 of the %s stops nothing and repeats nothing', async (name) => {
  const box = sandbox();
  const { api, victim } = await cluster(box, name);
  const bbs = bbsOf(api);
  const pids = join(box.scratch(), 'pids');
  const [raw, run] = ['raw', 'run'].map((label) => gatedScript(box.scratch(), label));
  await bbs.call('/v1/desired_lrp/desire.r2', {
    desiredLrp: anLrp('web', { instances: 2, action: shell(sleeper(pids)) }),
  });
  await bbs.call('/v1/tasks/desire.r2', aTask('job', { action: shell(raw.script) }));
  const running = box.start(['run', '--credentials', join(api.dataDir, 'admin.json'), '--', 'sh', '-c', run.script]);
  await expect.poll(() => [pidsIn(pids).length, raw.starts().length, run.starts().length]).toEqual([2, 1, 1]);
  await expect.poll(() => states(bbs)).toEqual(['RUNNING', 'RUNNING']);
  const before = await bbs.instances('web');

  await victim.stop('SIGKILL');
  for (const task of [raw, run]) task.open();
  await expect.poll(() => [...raw.starts(), ...run.starts()].some(isAlive)).toBe(false);
  await victim.restart();

  await expect.poll(() => bbs.task('job')).toMatchObject({ state: Task_State.Completed, failed: true, exitCode: 7 });
  expect(await running.exited).toMatchObject({ code: 7, stdout: 'before\nafter\n' });
  expect(await bbs.instances('web')).toEqual(before);
  expect([pidsIn(pids).map(isAlive), raw.starts().length, run.starts().length]).toEqual([[true, true], 1, 1]);

  await bbs.call('/v1/desired_lrp/remove', { processGuid: 'web' });
  await expect.poll(() => states(bbs)).toEqual([]);
  expect(pidsIn(pids).map(isAlive)).toEqual([false, false]);
});

test('no write that was acknowledged before a kill -9 is missing after it', async () => {
  let server = await sandbox().server('--no-placement', '--no-convergence');
  const bbs = bbsOf(server);
  const acknowledged = [];
  for (let round = 1, next = 0; round <= 3; round++) {
    const write = async () => {
      for (;;) {
        const taskGuid = `task-${next++}`;
        await bbs.call('/v1/tasks/desire.r2', aTask(taskGuid));
        acknowledged.push(taskGuid);
      }
    };
    const writers = Promise.allSettled(Array.from({ length: 16 }, write));
    await expect.poll(() => acknowledged.length).toBeGreaterThan(300 * round);
    await server.stop('SIGKILL');
    await writers;
    server = await server.restart();
  }
  const stored = new Set((await bbs.call('/v1/tasks/list.r3')).tasks.map(({ taskGuid }) => taskGuid));
  expect(acknowledged.filter((taskGuid) => !stored.has(taskGuid))).toEqual([]);
});

test('an instance that is killed is replaced', async () => {
  const box = sandbox();
  const bbs = bbsOf(await box.dev());
  const pids = join(box.scratch(), 'pids');
  await bbs.call('/v1/desired_lrp/desire.r2', { desiredLrp: anLrp('web', { action: shell(sleeper(pids)) }) });
  await expect.poll(() => pidsIn(pids)).toHaveLength(1);
  process.kill(pidsIn(pids)[0], 'SIGKILL');
  await expect.poll(() => pidsIn(pids).map(isAlive)).toEqual([false, true]);
  await expect.poll(() => bbs.instances('web')).toMatchObject([{ state: 'RUNNING', crashCount: 1 }]);
});

test.each([
  { name: 'dev', afterStop: false, afterStart: [false, true] },
  { name: 'cell', afterStop: true, afterStart: [true] },
])('after SIGTERM of the $name, its workloads are alive: $afterStop', async ({ name, afterStop, afterStart }) => {
  const box = sandbox();
  const { api, victim } = await cluster(box, name);
  const bbs = bbsOf(api);
  const pids = join(box.scratch(), 'pids');
  await bbs.call('/v1/desired_lrp/desire.r2', { desiredLrp: anLrp('web', { action: shell(sleeper(pids)) }) });
  await expect.poll(async () => [await states(bbs), pidsIn(pids).length]).toEqual([['RUNNING'], 1]);
  expect([(await victim.stop()).code, isAlive(pidsIn(pids)[0])]).toEqual([0, afterStop]);
  await victim.restart();
  await expect.poll(() => pidsIn(pids).map(isAlive)).toEqual(afterStart);
  await expect.poll(() => bbs.instances('web')).toMatchObject([{ state: 'RUNNING', crashCount: 0 }]);
});
