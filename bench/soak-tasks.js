// Steady churn on `skep dev`: deploys, crashes, scaling and tasks that print. Memory, descriptors and disk must level off.
// MINUTES sets how long it runs.
import { execFileSync } from 'node:child_process';
import { readdirSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { sandbox } from '../test/support/cluster.js';
import { apiOf } from './support/api.js';
import { pssMib } from './support/measure.js';

const MINUTES = Number(process.env.MINUTES ?? 15);
/** Short enough to fill the history of 10,000 runs, until when memory is meant to grow. */
const PAUSE_MS = 100;

const box = sandbox(null);
try {
  const dev = await box.dev();
  const api = apiOf(dev);
  const endMs = performance.now() + MINUTES * 60_000;
  let rounds = 0;

  async function churn() {
    const web = { command: `echo version ${rounds >> 3}; exec sleep 600`, instances: 2 + (rounds % 3) };
    const flaky = { command: 'seq 100; sleep 5; exit 1', instances: 2 };
    await api.json('POST', '/apps', { manifest: JSON.stringify({ app: 'steady', services: { web } }) });
    if (rounds % 60 === 0)
      await api.json('POST', '/apps', { manifest: JSON.stringify({ app: 'flaky', services: { flaky } }) });
    if (rounds % 60 === 50) await api.json('DELETE', '/apps/flaky');
    for (const n of [1, 2, 3]) await api.json('PUT', `/runs/run-${rounds}-${n}`, { command: ['seq', '1000'] });
    rounds++;
  }

  const diskMib = () =>
    Number(execFileSync('sh', ['-c', 'du -sk . 2>/dev/null | cut -f1'], { cwd: dev.dataDir })) / 1024;
  console.log('minute  rounds  PSS MiB  descriptors  disk MiB');
  for (let minute = 1; performance.now() < endMs; minute++) {
    for (const nextMs = performance.now() + 60_000; performance.now() < nextMs; await sleep(PAUSE_MS)) await churn();
    const row = [minute, rounds, pssMib([dev.pid]), readdirSync(`/proc/${dev.pid}/fd`).length, diskMib()];
    console.log(row.map((value, at) => value.toFixed(0).padStart([6, 7, 8, 12, 9][at])).join(' '));
  }
  if (dev.output.stderr !== '') console.log(`It logged:\n${dev.output.stderr}`);
} finally {
  await box.close();
}
