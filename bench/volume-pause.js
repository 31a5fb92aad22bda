// For how long a backup pauses PostgreSQL under light writes, with 1 GB of data and with ten times that. It needs 25 GB
// of disk.
import { strictEqual } from 'node:assert';
import { join } from 'node:path';
import { cluster } from '../test/apps/support.js';
import { sandbox } from '../test/support/cluster.js';
import { startLoad } from '../test/volumes/bank.js';
import { dataOf, must, useRepository } from '../test/volumes/support.js';
import { addIdleData, IDLE_GB, LIGHT_WRITES, openLargeBank, REPEATS } from './support/gigabyte.js';
import { report } from './support/measure.js';

const box = sandbox(null);

async function backUp(url) {
  const [load, beganMs] = [await startLoad(url, LIGHT_WRITES), performance.now()];
  await load.progress();
  const said = await must(box, 'volume', 'backup', 'bank/db').finally(load.stop);
  strictEqual(load.drops, 0);
  const [, size, pause] = /\((.*?)\) .* paused for (\S+)\./.exec(said);
  const whole = `paused for ${pause}, of ${Math.round((performance.now() - beganMs) / 1000)} s in all`;
  report(`longest time without a commit, ${size}`, load.longestGapMs() / 1000, 's', whole);
}

try {
  await cluster(box, 'a');
  await useRepository(box, join(box.folder, 'repository'), 'for the benchmark');
  const url = await openLargeBank(box, 'bank');
  for (let count = 0; count < REPEATS; count++) await backUp(url);
  if (IDLE_GB > 0) {
    await addIdleData(dataOf(box, 'a', 'bank-db-data'));
    await backUp(url);
  }
} finally {
  await box.close();
}
