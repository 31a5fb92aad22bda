// For how long a backup pauses PostgreSQL and a move takes it away, under light writes, with 1 GB of data and with ten
// times that. The cells share this machine's disk and cores with the server and the clients. It needs 25 GB of disk.
import { deepStrictEqual, strictEqual } from 'node:assert';
import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { sandbox } from '../test/support/cluster.js';
import { query } from '../test/support/postgres.js';
import { audit, NOTHING_LOST, openBank, pgbench, startLoad } from '../test/volumes/bank.js';
import { dataOf, joinCell, must, startServer, useRepository } from '../test/volumes/support.js';
import { report, timed } from './support/measure.js';

/** Its accounts, all of which are written to at random, come to 1 GB. */
const SCALE = 68;
const TRANSFERS_A_SECOND = 50;
const REPEATS = Number(process.env.REPEATS ?? 3);
/** In files of 1 GB, as PostgreSQL's own are. */
const ADD_IDLE_DATA =
  'head -c 1G /dev/urandom >idle-1; for n in $(seq 2 9); do cp --reflink=never idle-1 idle-$n; done; sync -f .';

const box = sandbox(null);
let [url, cell] = [undefined, 'a'];

async function underLoad(label, ...args) {
  const load = await startLoad(url, [`--rate=${TRANSFERS_A_SECOND}`]);
  let said, wholeMs;
  try {
    await load.progress();
    wholeMs = await timed(async () => (said = await must(box, 'volume', ...args)));
    await load.progress();
  } finally {
    await load.stop();
  }
  deepStrictEqual(await audit(url, load), NOTHING_LOST);
  const beside = [
    `of ${Math.round(wholeMs / 1000)} s in all`,
    ...(said.match(/paused for \w+(\.\w+)?/) ?? []).slice(0, 1),
  ];
  report(`longest time without a commit: ${label}`, load.longestGapMs() / 1000, 's', beside.join(', '));
  return load;
}

async function backUp(size) {
  strictEqual((await underLoad(`backup, ${size}`, 'backup', 'bank/db')).drops, 0);
}

async function move(size) {
  cell = cell === 'a' ? 'b' : 'a';
  await underLoad(`move, ${size}`, 'move', 'bank/db', cell);
  await must(box, 'volume', 'remove', 'bank/db', '--copies');
}

try {
  const server = await startServer(box, 'server');
  await joinCell(box, server, 'a');
  await useRepository(box, join(box.folder, 'repository'), 'for the benchmark');
  // With so small a cache, the file of the accounts changes all the time, and every last pass must read it.
  url = await openBank(box, 'bank', { settings: '-c max_wal_size=128MB -c shared_buffers=1MB' });
  await joinCell(box, server, 'b');
  await pgbench(url, '--initialize', '--init-steps=dtGp', `--scale=${SCALE}`);
  await query(url, 'CHECKPOINT');
  for (const work of [backUp, move]) for (let count = 0; count < REPEATS; count++) await work('1 GB');
  execFileSync('sh', ['-ec', ADD_IDLE_DATA], { cwd: dataOf(box, cell, 'bank-db-data') });
  for (const work of [move, backUp]) await work('10 GB');
} finally {
  await box.close();
}
