// `skep dev` on the host stack. An instance counts as running once its own process has written its pid to a file.
// Nomad's figures were recorded by the same method; docs/performance.md says how.
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { processesIn, sandbox } from '../test/support/cluster.js';
import { pidsIn, sleeper } from '../test/support/workloads.js';
import { apiOf } from './support/api.js';
import { median, pssMib, report, timed, until } from './support/measure.js';

const [REPEATS, INSTANCES, JOBS, JOB_SUBMITTERS] = [9, 100, 200, 8];

const box = sandbox(null);
const pids = (app) => pidsIn(join(box.scratch(), app));

try {
  const dev = await box.dev();
  const api = apiOf(dev);
  const apply = (app, instances) => {
    const services = { web: { command: sleeper(join(box.scratch(), app)), instances, memory: '16MB' } };
    return api.json('POST', '/apps', { manifest: JSON.stringify({ app, services }) });
  };
  const removeAll = async (apps) => {
    for (const app of apps) await api.json('DELETE', `/apps/${app}`);
    await until(async () => (await api.json('GET', '/cells')).cells[0].used.containers === 0, { everyMs: 50 });
  };
  /** skep's own processes: all but the workloads. */
  const overheadMib = (workloads) =>
    pssMib([...new Set([dev.pid, ...processesIn(box.folder)])].filter((pid) => !workloads.includes(pid)));

  await sleep(5000);
  const idleMib = overheadMib([]);
  report('idle memory (PSS)', idleMib, 'MiB', 'Nomad 98');

  const apps = Array.from({ length: REPEATS }, (_, n) => `one-${n}`);
  const [starts, restarts] = [[], []];
  for (const app of apps) {
    starts.push(await timed(() => Promise.all([apply(app, 1), until(() => pids(app).length === 1)])));
    await sleep(300);
  }
  report('submit to process running', median(starts), 'ms', 'Nomad 146');
  // A deploy without a health check is on probation at first, and a crash would fail it.
  await sleep(2500);
  for (const app of apps) {
    process.kill(pids(app)[0], 'SIGKILL');
    restarts.push(await timed(() => until(() => pids(app).length === 2)));
    await sleep(300);
  }
  report('kill -9 to running again', median(restarts), 'ms', 'Nomad 92');
  await removeAll(apps);

  const manyMs = await timed(() =>
    Promise.all([apply('many', INSTANCES), until(() => pids('many').length === INSTANCES, { everyMs: 10 })]),
  );
  report(`${INSTANCES} instances running`, manyMs / 1000, 's', 'Nomad 11.9');
  await sleep(3000);
  report('overhead per instance (PSS)', (overheadMib(pids('many')) - idleMib) / INSTANCES, 'MiB', 'Nomad 53');
  await removeAll(['many']);

  const jobsMs = await timed(async () => {
    let next = 0;
    const submit = async () => {
      while (next < JOBS) await api.json('PUT', `/runs/job-${next++}`, { command: ['/bin/true'] });
    };
    await Promise.all(Array.from({ length: JOB_SUBMITTERS }, submit));
    await until(async () => (await api.json('GET', '/cells')).cells[0].used.containers === 0, { everyMs: 20 });
  });
  const { tasks } = await api.bbs('/v1/tasks/list.r3');
  const succeeded = tasks.filter(({ state, failed }) => state === 'Completed' && !failed).length;
  if (succeeded !== JOBS) throw new Error(`only ${succeeded} of ${JOBS} jobs succeeded`);
  report(`${JOBS} jobs done`, jobsMs / 1000, 's', 'Nomad 18.6');
} finally {
  await box.close();
}
