// For how long PostgreSQL is away when it is moved under light writes, with 1 GB of data and with ten times that.
// The cells share this machine's disk and cores with the server, the database and its clients. It needs 25 GB of disk.
import { deepStrictEqual } from 'node:assert';
import { sandbox } from '../test/support/cluster.js';
import { audit, NOTHING_LOST, startLoad } from '../test/volumes/bank.js';
import { dataOf, joinCell, jsonOf, must, startServer } from '../test/volumes/support.js';
import { addIdleData, IDLE_GB, LIGHT_WRITES, openLargeBank, REPEATS } from './support/gigabyte.js';
import { report, timed } from './support/measure.js';

const box = sandbox(null);

async function move(url, cell) {
  const bytes = (await jsonOf(box, 'volume', 'list')).reduce((sum, volume) => sum + volume.bytes, 0);
  const load = await startLoad(url, LIGHT_WRITES);
  let wholeMs;
  try {
    await load.progress();
    wholeMs = await timed(() => must(box, 'volume', 'move', 'bank/db', cell));
    await load.progress();
  } finally {
    await load.stop();
  }
  deepStrictEqual(await audit(url, load), NOTHING_LOST);
  const whole = `of ${Math.round(wholeMs / 1000)} s in all, with nothing lost`;
  report(`longest time without a commit, ${(bytes / 2 ** 30).toFixed(1)}GB`, load.longestGapMs() / 1000, 's', whole);
  await must(box, 'volume', 'remove', 'bank/db', '--copies');
}

try {
  const server = await startServer(box, 'server');
  await joinCell(box, server, 'a');
  const url = await openLargeBank(box, 'bank');
  await joinCell(box, server, 'b');
  const cellAfter = (moves) => (moves % 2 ? 'b' : 'a');
  for (let moves = 1; moves <= REPEATS; moves++) await move(url, cellAfter(moves));
  if (IDLE_GB > 0) {
    await addIdleData(dataOf(box, cellAfter(REPEATS), 'bank-db-data'));
    await move(url, cellAfter(REPEATS + 1));
  }
} finally {
  await box.close();
}
