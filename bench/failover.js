// Kills the active server of 1,000 simulated cells, three times on each store. On PostgreSQL a standby takes over, and
// on SQLite the server is started again. INSTANCES sets the size, and STORE picks one store.
import { randomBytes } from 'node:crypto';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { apiOf } from './support/api.js';
import { SimulatedCells } from './support/cells.js';
import { cpuMs, longestStallMs, median, peakRssMib, report, timed, until } from './support/measure.js';
import { onStore } from './support/servers.js';

const INSTANCES = Number(process.env.INSTANCES ?? 250_000);
const INSTANCES_PER_CELL = 250;
const CELLS = Math.ceil(INSTANCES / INSTANCES_PER_CELL);
const INSTANCES_PER_LRP = 5;
const KILLS = 3;
const PATIENTLY = { everyMs: 10, limitMs: 1_800_000 };
/** A leader keeps a longer lease for 10 s after a slow renewal, as when all its cells dial at once. */
const CALM_MS = 12_000;

/** Of 2 KB, as Cloud Foundry's are. */
function anLrp(process_guid) {
  const env = [{ name: 'SERVICES', value: randomBytes(1400).toString('base64') }];
  return {
    ...{ process_guid, domain: 'bench', instances: INSTANCES_PER_LRP, root_fs: 'preloaded:host', memory_mb: 256 },
    ...{ ports: [8080], action: { run_action: { path: '/bin/app', user: 'app', env } } },
    metric_tags: { source_id: { static: process_guid }, instance_id: { dynamic: 'INDEX' } },
  };
}

async function fill(server, cells) {
  const api = apiOf(server);
  let desired = 0;
  const desire = async () => {
    while (desired < INSTANCES)
      await api.bbs('/v1/desired_lrp/desire.r2', { desired_lrp: anLrp(`lrp-${(desired += INSTANCES_PER_LRP)}`) });
  };
  await Promise.all(Array.from({ length: 32 }, desire));
  // Linked last, so that each is filled in one auction.
  for (let number = 0; number < CELLS; number++) await cells.link(server.url, INSTANCES_PER_CELL);
  await until(() => cells.ordered >= INSTANCES, PATIENTLY);
}

const takesWrite = (server) =>
  apiOf(server)
    .bbs('/v1/domains/upsert', { domain: 'bench' })
    .then(
      () => true,
      () => false,
    );

/** `successor` gives the server that is to serve next. */
async function timeKill(server, successor, cells) {
  const [killedAtMs, ordered] = [performance.now(), cells.ordered];
  const next = await successor(server.stop('SIGKILL'));
  await until(() => takesWrite(next), PATIENTLY);
  const [servingMs, cpuBeforeMs] = [performance.now() - killedAtMs, cpuMs(next.pid)];
  const stallMs = await longestStallMs(apiOf(next), () => cells.redial(next.url));
  const linkedMs = performance.now() - killedAtMs;
  const linkingCpuMs = cpuMs(next.pid) - cpuBeforeMs;
  await sleep(CALM_MS);
  if (cells.ordered > ordered) throw new Error(`${cells.ordered - ordered} instances were started again`);
  return { next, servingMs, linkedMs, linkingCpuMs, stallMs };
}

async function measure(store, box, flags) {
  const cells = new SimulatedCells({ remembers: true });
  const start = (name) => box.server(...flags, '--data-dir', join(box.folder, name));
  const runs = [];
  try {
    let server = await start('server-0');
    report(`${store}: filling the cluster`, (await timed(() => fill(server, cells))) / 1000, 's');
    await sleep(CALM_MS);
    while (runs.length < KILLS) {
      const [old, standby] = [server, store === 'PostgreSQL' && (await start(`server-${runs.length + 1}`))];
      if (standby) await until(() => standby.output.stderr.includes('the state is warm'), PATIENTLY);
      runs.push(await timeKill(old, (exited) => standby || exited.then(() => old.restart()), cells));
      server = runs.at(-1).next;
    }
    const show = (label, field) => {
      const seconds = runs.map((run) => run[field] / 1000);
      report(`${store}: ${label}`, median(seconds), 's', `of ${seconds.map((one) => one.toFixed(2)).join(', ')}`);
    };
    show('kill -9 to a committed write', 'servingMs');
    show('kill -9 to all cells linked', 'linkedMs');
    show('CPU time of linking them', 'linkingCpuMs');
    show('longest stall meanwhile', 'stallMs');
    report(`${store}: peak memory (RSS)`, peakRssMib(server.pid), 'MiB');
  } finally {
    cells.close();
  }
}

console.log(`${INSTANCES} instances on ${CELLS} cells`);
for (const store of process.env.STORE ? [process.env.STORE] : ['PostgreSQL', 'SQLite'])
  await onStore(store, (box, flags) => measure(store, box, flags));
