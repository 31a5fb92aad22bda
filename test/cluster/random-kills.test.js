// KILLS=100 makes this the long fault run.
import { join } from 'node:path';
import { afterAll, expect, test } from 'vitest';
import { Task_State } from '../../src/model/schemas.js';
import { Chance } from '../simulator/time.js';
import { anLrp, aTask, bbsAt, shell } from '../support/bbs.js';
import { isAlive, sandbox } from '../support/cluster.js';
import { sharedPostgres, writeKeyFile } from '../support/postgres.js';
import { linesOf, pidsIn, sleeper } from '../support/workloads.js';

const KILLS = Number(process.env.KILLS ?? 6);
const CONTAINERS = 10;
const postgres = sharedPostgres(afterAll);

test.for(['SQLite', 'PostgreSQL'])(
  `${KILLS} random kills under load on %s lose and repeat nothing`,
  { timeout: 60_000 + KILLS * 20_000 },
  async (store, context) => {
    const box = sandbox();
    const database = store === 'PostgreSQL' && (await (await postgres(context)).database());
    const storeFlags = database ? ['--database', database, '--encryption-key-file', writeKeyFile(box.folder)] : [];
    const server = await box.server('--lost-after', '5m', ...storeFlags);
    const daemons = [
      server,
      ...(await Promise.all(['a', 'b'].map((id) => box.cell(server, id, '--containers', String(CONTAINERS))))),
    ];
    const bbs = bbsAt(server.url);
    const [pids, starts] = ['pids', 'starts'].map((name) => join(box.scratch(), name));
    await bbs.call('/v1/desired_lrp/desire.r2', {
      desiredLrp: anLrp('web', { instances: 4, action: shell(sleeper(pids, 600 + KILLS * 20)) }),
    });
    await expect.poll(() => pidsIn(pids)).toHaveLength(4);

    const acknowledged = [];
    let asked = 0;
    async function desireTask() {
      const taskGuid = `task-${asked++}`;
      const action = shell(`echo ${taskGuid} >> ${starts}; sleep 0.${asked % 10}; exit ${asked % 5}`);
      await bbs.call(
        '/v1/tasks/desire.r2',
        aTask(taskGuid, { action, annotation: String(asked % 5), policy: { waitForRoom: true } }),
      );
      acknowledged.push(taskGuid);
    }

    // Completed tasks are deleted after two minutes, so their results are collected on the way.
    const results = new Map();
    async function look() {
      const { tasks } = await bbs.call('/v1/tasks/list.r3');
      for (const task of tasks) if (task.state === Task_State.Completed) results.set(task.taskGuid, task);
      for (const id of ['a', 'b'])
        expect(tasks.filter(({ cellId }) => cellId === id).length).toBeLessThanOrEqual(CONTAINERS - 2);
      return tasks.filter(({ state }) => state !== Task_State.Completed).length;
    }

    const chance = new Chance(KILLS);
    for (let kill = 0; kill < KILLS; kill++) {
      await expect.poll(() => look().catch(() => Infinity)).toBeLessThan(20);
      const calls = Array.from({ length: 10 }, (_, at) =>
        new Promise((resolve) => setTimeout(resolve, at * 15)).then(desireTask),
      );
      const settled = Promise.allSettled(calls);
      await Promise.allSettled([chance.among(calls)]);
      const victim = chance.upTo(daemons.length - 1);
      await daemons[victim].stop('SIGKILL');
      await settled;
      daemons[victim] = await daemons[victim].restart();
    }

    await expect.poll(look, { timeout: 60_000 }).toBe(0);
    const wrong = [...results.values()].filter(
      ({ exitCode, taskDefinition }) => String(exitCode) !== taskDefinition.annotation,
    );
    expect(wrong.map(({ taskGuid, failureReason }) => `${taskGuid}: ${failureReason}`)).toEqual([]);
    expect(acknowledged.filter((taskGuid) => !results.has(taskGuid))).toEqual([]);
    expect(linesOf(starts).sort()).toEqual([...results.keys()].sort());
    expect(pidsIn(pids).map(isAlive)).toEqual([true, true, true, true]);
    expect((await bbs.instances('web')).map(({ state }) => state)).toEqual(Array(4).fill('RUNNING'));
  },
);
