// Steady builds, certificates, moves, backups and runs on a cluster with containers on the private network. The memory,
// descriptors and disk of each daemon must level off. MINUTES sets how long it runs. It needs root, restic and
// .ci/peers/{containers,network,buildah,edge}.sh.
import { spawnSync } from 'node:child_process';
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { runnerImport } from 'vite';
import { sandbox } from '../test/support/cluster.js';
import { isolate } from './support/isolated.js';
import { ownMib } from './support/measure.js';

await isolate({ withCgroups: true });

const MINUTES = Number(process.env.MINUTES ?? 20);
const PAUSE_MS = 5000;
/** Memory rises and falls between collections of garbage, so only a mean of many samples shows its trend. */
const [SAMPLES_A_MINUTE, MINUTES_A_MEAN] = [12, 10];
/** The folders of a daemon that hold at least this much are listed. */
const LEAST_LISTED_KIB = 100;

// It imports TypeScript, which Node 20 cannot load by itself.
const { startSite } = (await runnerImport(join(import.meta.dirname, '../test/cluster/busy-site.js'))).module;
const box = sandbox(null);

/** By folder, two levels deep. */
function kibibytesIn(cwd) {
  const { stdout } = spawnSync('du', ['-xk', '--max-depth=2', '.'], { cwd, encoding: 'utf8' });
  return new Map([...stdout.matchAll(/^(\d+)\t\.\/?(.*)$/gm)].map(([, size, folder]) => [folder, Number(size)]));
}

function describe([name, { pid, dataDir }]) {
  const sizes = kibibytesIn(dataDir);
  const mib = (folder) => (sizes.get(folder) / 1024).toFixed(1);
  const large = [...sizes.keys()].filter(
    (one) => one && !one.startsWith('sandboxes/') && sizes.get(one) >= LEAST_LISTED_KIB,
  );
  const figures = [ownMib(pid).toFixed(0), readdirSync(`/proc/${pid}/fd`).length, mib('')];
  const folders = large.sort().map((folder) => `${folder} ${mib(folder)}`);
  return `${name.padEnd(7)}${figures.map((figure) => String(figure).padStart(12)).join('')}  ${folders.join(', ')}`;
}

function meansOf(samples) {
  const size = SAMPLES_A_MINUTE * MINUTES_A_MEAN;
  const parts = Array.from({ length: samples.length / size }, (_, at) => samples.slice(at * size, (at + 1) * size));
  return parts.map((part) => (part.reduce((sum, mib) => sum + mib) / size).toFixed(0));
}

try {
  const site = await startSite(box);
  const done = Object.assign(site.done, { backups: 0, runs: 0, writes: 0 });
  await site.set('backup.password', 'only for the soak');
  await site.set('backup.repository', join(box.scratch('backups'), 'repository'));
  await site.fillHistories();
  let isOver = false;

  async function must(...args) {
    const { code, stdout, stderr } = await box.skep(args);
    if (code !== 0) throw new Error(stdout + stderr);
  }

  async function moveAndBackUp() {
    const { error } = await site.move();
    if (error) throw new Error(error);
    await site.removeKeptCopies();
    if (done.moves % 4 === 1) await must('volume', 'backup', 'store/db').then(() => done.backups++);
  }

  async function work() {
    await must('run', 'front/web', '--', 'seq', '1000').then(() => done.runs++);
    for (let more = 10; more > 0; more--) if (await site.db(`write-${done.writes}`)) done.writes++;
  }

  async function keepDoing(...operations) {
    for (; !isOver; await sleep(PAUSE_MS)) for (const operation of operations) await operation();
  }

  async function measure() {
    const daemons = Object.entries(site.daemons);
    const samples = daemons.map(() => []);
    console.log(`daemon   memory MiB descriptors    disk MiB`);
    for (let minute = 1; minute <= MINUTES; minute++) {
      for (let left = SAMPLES_A_MINUTE; left > 0; left--) {
        await sleep(60_000 / SAMPLES_A_MINUTE);
        for (const [at, [, { pid }]] of daemons.entries()) samples[at].push(ownMib(pid));
      }
      console.log([`\nminute ${minute}: ${JSON.stringify(done)}`, ...daemons.map(describe)].join('\n'));
    }
    isOver = true;
    console.log(`\nMean memory of each ${MINUTES_A_MEAN} minutes, in MiB:`);
    for (const [at, [name]] of daemons.entries()) console.log(name.padEnd(7), meansOf(samples[at]).join(', '));
  }

  await Promise.all([measure(), keepDoing(site.build), keepDoing(site.certify, moveAndBackUp, work)]);
  for (const [name, { output }] of Object.entries(site.daemons)) {
    const complaints = output.stderr.split('\n').filter((line) => /"level":"(warn|error)"/.test(line));
    if (complaints.length > 0) console.log(`\n${name} logged:\n${complaints.join('\n')}`);
  }
} finally {
  await box.close();
}
