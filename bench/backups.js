// Backups of PostgreSQL under pgbench: that each restores, and for how long they pause it. It needs Debian's postgresql
// and restic, and 25 GB of disk. Name one part, `restores` or `pause`, to run only that.
import { execFileSync } from 'node:child_process';
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { cluster } from '../test/apps/support.js';
import { sandbox } from '../test/support/cluster.js';
import { aBank, must } from './support/bank.js';
import { median, report } from './support/measure.js';

const [RESTORES, REPEATS] = [10, 3];
/** pgbench's scale for 1 GB. */
const GIGABYTE = 68;

async function backUp(box) {
  const [, snapshot, amount, unit] = /snapshot (\w+)\. It was paused for (\d+)(m?s)/.exec(
    await must(box, 'volume', 'backup', 'shop/db'),
  );
  return { snapshot, pausedMs: amount * (unit === 's' ? 1000 : 1) };
}

async function restores(box, bank) {
  await bank.fill(2);
  const stop = bank.load('-c', '4');
  const backups = [];
  for (let count = 0; count < RESTORES; count++) backups.push(await backUp(box));
  await stop();
  const staging = await aBank(box, 'staging');
  let before = 0;
  for (const { snapshot } of backups) {
    await must(box, 'volume', 'restore', 'staging/db', snapshot, '--from', 'shop/db');
    const transactions = await staging.audit();
    if (transactions <= before) throw new Error(`${snapshot} has no more transactions than the snapshot before it`);
    before = transactions;
  }
  report(
    'backups under full load that add up',
    backups.length,
    `of ${RESTORES}`,
    `the last has ${before} transactions`,
  );
}

async function pause(box, bank) {
  await bank.fill(GIGABYTE);
  await bank.sql('checkpoint');
  // So that the table's one file is always among those that changed, as during a checkpoint.
  await bank.sql("alter system set bgwriter_delay = '10ms'");
  await bank.sql("alter system set checkpoint_timeout = '30s'");
  await bank.sql('select pg_reload_conf()');
  const stop = bank.load('-c', '2', '-R', '50');
  async function measure(label, repeats) {
    const times = [];
    for (let repeat = 0; repeat < repeats; repeat++) times.push((await backUp(box)).pausedMs);
    report(label, median(times), 'ms', `of ${times.join(', ')}`);
  }
  await measure('pause with 1 GB', REPEATS);
  const volumes = join(box.folder, 'a/volumes');
  const data = join(
    volumes,
    readdirSync(volumes).find((name) => name.startsWith('shop-db-data.')),
    'data',
  );
  execFileSync('sh', ['-c', 'for n in 1 2 3 4 5 6 7 8 9; do head -c 1G /dev/zero >idle-$n; done'], { cwd: data });
  await measure('pause with 9 GB of idle files more', 1);
  await stop();
}

for (const part of [restores, pause].filter(({ name }) => (process.argv[2] ?? name) === name)) {
  const box = sandbox(null);
  try {
    await cluster(box, 'a');
    await must(box, 'settings', 'set', 'backup.repository', join(box.folder, 'repository'));
    await must(box, 'settings', 'set', 'backup.password', 'for the benchmark');
    await part(box, await aBank(box, 'shop'));
  } finally {
    await box.close();
  }
}
