// A database of 1 GB under light writes, and idle data to put beside it.
import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { query } from '../../test/support/postgres.js';
import { openBank, pgbench } from '../../test/volumes/bank.js';

/** Its accounts, all of which are written to at random, come to 1 GB. */
const SCALE = 68;

export const LIGHT_WRITES = ['--rate=50'];
export const REPEATS = Number(process.env.REPEATS ?? 3);
export const IDLE_GB = Number(process.env.IDLE_GB ?? 9);

/** Its cache is small, so the file of its accounts changes all the time. That is the worst case for a last pass. */
export async function openLargeBank(box, app) {
  const url = await openBank(box, app, { settings: '-c max_wal_size=128MB -c shared_buffers=1MB' });
  await pgbench(url, '--initialize', '--init-steps=dtGp', `--scale=${SCALE}`);
  await query(url, 'CHECKPOINT');
  return url;
}

/** Files of 1 GB, as PostgreSQL's own are. */
export function addIdleData(cwd) {
  const fill =
    'head -c 1G /dev/urandom >idle-1; for n in $(seq 2 "$0"); do cp --reflink=never idle-1 idle-$n; done; sync -f .';
  return promisify(execFile)('sh', ['-ec', fill, String(IDLE_GB)], { cwd });
}
