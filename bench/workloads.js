// `skep dev` on the host stack, and then Nomad if NOMAD names its program. The same code drives and times both.
// An instance counts as running once its own process has written its pid to a file.
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { sandbox } from '../test/support/cluster.js';
import { pidsIn, sleeper } from '../test/support/workloads.js';
import { apiOf } from './support/api.js';
import { isolate, startedPids } from './support/isolated.js';
import { median, pssMib, report, timed, until } from './support/measure.js';
import { startNomad } from './support/nomad.js';

const [REPEATS, INSTANCES, JOBS, JOB_SUBMITTERS] = [15, 100, 200, 8];
/** A daemon's heap swings by some MiB, so the instances must together take many times that. */
const MAX_WEIGHED = 1000;
const ENOUGH_MIB = 1000;

async function startSkep(box) {
  const dev = await box.dev('--containers', String(MAX_WEIGHED), '--memory-mb', String(16 * MAX_WEIGHED));
  const api = apiOf(dev);
  const isEmpty = async () => (await api.json('GET', '/cells')).cells[0].used.containers === 0;
  return {
    name: 'skep',
    pid: dev.pid,
    apply(app, command, instances) {
      const services = { web: { command, instances, memory: '16MB' } };
      return api.json('POST', '/apps', { manifest: JSON.stringify({ app, services }) });
    },
    async remove(apps) {
      for (const app of apps) await api.json('DELETE', `/apps/${app}`);
      await until(isEmpty, { everyMs: 50 });
    },
    run: (name, command) => api.json('PUT', `/runs/${name}`, { command }),
    awaitJobs: () => until(isEmpty, { everyMs: 20 }),
    async succeeded() {
      const { tasks } = await api.bbs('/v1/tasks/list.r3');
      return tasks.filter(({ state, failed }) => state === 'Completed' && !failed).length;
    },
    stop: () => dev.stop(),
  };
}

async function timeSingles(system, { start, pids }) {
  const apps = Array.from({ length: REPEATS }, (_, n) => `one-${n}`);
  const [starts, restarts] = [[], []];
  for (const app of apps) {
    starts.push(await timed(() => start(app, 1)));
    await sleep(300);
  }
  // A deploy without a health check is on probation at first, and a crash would fail it.
  await sleep(2500);
  for (const app of apps) {
    process.kill(pids(app)[0], 'SIGKILL');
    restarts.push(await timed(() => until(() => pids(app).length === 2)));
    await sleep(300);
  }
  await system.remove(apps);
  return [
    ['submit to process running', median(starts), 'ms'],
    ['kill -9 to running again', median(restarts), 'ms'],
  ];
}

async function timeJobs(system) {
  const ms = await timed(async () => {
    let next = 0;
    const submit = async () => {
      while (next < JOBS) await system.run(`job-${next++}`, ['/bin/true']);
    };
    await Promise.all(Array.from({ length: JOB_SUBMITTERS }, submit));
    await system.awaitJobs(JOBS);
  });
  const succeeded = await system.succeeded();
  if (succeeded !== JOBS) throw new Error(`only ${succeeded} of ${JOBS} jobs succeeded`);
  return [`${JOBS} jobs done`, ms / 1000, 's'];
}

/** Gives rows of a label, a value and its unit. */
async function measure(system, folder) {
  const pids = (app) => pidsIn(join(folder, app));
  const start = (app, instances) =>
    Promise.all([
      system.apply(app, sleeper(join(folder, app)), instances),
      until(() => pids(app).length === instances, { everyMs: instances > 1 ? 10 : 1 }),
    ]);
  /** Every process but the workloads: the daemon, and what it keeps beside each instance. */
  async function weigh() {
    await sleep(5000);
    const workloads = new Set([...pids('many'), ...pids('more')]);
    const all = pssMib(startedPids().filter((pid) => !workloads.has(pid)));
    return { all, daemon: pssMib([system.pid]), instances: workloads.size };
  }

  const idle = await weigh();
  const singles = await timeSingles(system, { start, pids });
  await sleep(1000);
  // Before the instances: clearing those away would count against the jobs, and one system is weighed with more.
  const jobs = await timeJobs(system);
  await sleep(3000);
  const manyMs = await timed(() => start('many', INSTANCES));
  let full = await weigh();
  if (full.all - idle.all < ENOUGH_MIB) {
    await start('more', MAX_WEIGHED - INSTANCES);
    full = await weigh();
  }
  await system.remove(full.instances > INSTANCES ? ['many', 'more'] : ['many']);
  return [
    ...singles,
    [`${INSTANCES} instances running`, manyMs / 1000, 's'],
    jobs,
    ['memory when idle (PSS)', idle.all, 'MiB'],
    ['memory for each instance (PSS)', (full.all - idle.all) / full.instances, 'MiB'],
    ['  of which in the daemon', (full.daemon - idle.daemon) / full.instances, 'MiB'],
  ];
}

async function inTurn(startSystem) {
  const box = sandbox(null);
  try {
    const system = await startSystem(box);
    return { name: system.name, rows: await measure(system, box.scratch()).finally(system.stop) };
  } finally {
    await box.close();
  }
}

await isolate();
const { NOMAD } = process.env;
const skep = await inTurn(startSkep);
const peer = NOMAD && (await inTurn((box) => startNomad(NOMAD, box)));
for (const [at, [label, value, unit]] of skep.rows.entries()) {
  const other = peer && peer.rows[at][1];
  const ratio = label.startsWith(' ') ? '' : `, ${(other / value).toFixed(1)} times as much`;
  report(label, value, unit, peer ? `${peer.name}: ${other.toPrecision(3)} ${unit}${ratio}` : '');
}
if (!peer) console.log('To run Nomad beside it, set NOMAD to the path of its program.');
