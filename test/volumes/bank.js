// PostgreSQL as a service with a volume, and pgbench as its clients.
import { execFile } from 'node:child_process';
import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import pg from 'pg';
import { query } from '../support/postgres.js';

const VERSIONS = '/usr/lib/postgresql';
export const PROGRAMS = (existsSync(VERSIONS) ? readdirSync(VERSIONS) : [])
  .map((version) => join(VERSIONS, version, 'bin'))
  .findLast((folder) => existsSync(join(folder, 'pgbench')));

/** The manifest of `bank/db`. SIGINT is PostgreSQL's fast shutdown, which its own image asks for too. */
export function bankManifest({ initdb = '', settings = '' } = {}) {
  const start = `[ -d data/pg ] || ${PROGRAMS}/initdb -D data/pg -U bank -A trust -N ${initdb}
    exec ${PROGRAMS}/postgres -D data/pg -h 127.0.0.1 -p $PORT -k '' ${settings}`;
  const db = {
    command: ['sh', '-c', start],
    port: 5432,
    volumes: { data: 'data' },
    stop: { signal: 'SIGINT', timeout: '60s' },
  };
  return JSON.stringify({ app: 'bank', services: { db: { ...db, env: { LC_ALL: 'C' } } } });
}

export const pgbench = (url, ...flags) => promisify(execFile)(join(PROGRAMS, 'pgbench'), [...flags, url]);

/**
 * Keeps pgbench running, again whenever the database has dropped it. Beside it a client numbers its transactions, so
 * that each one that was acknowledged can be looked for afterwards.
 */
export async function startLoad(url, flags = []) {
  await query(url, 'DROP TABLE IF EXISTS receipts; CREATE TABLE receipts (number int)');
  const [{ recorded }] = await query(url, 'SELECT count(*) AS recorded FROM pgbench_history');
  const load = { transfers: Number(recorded), receipts: [], isOn: true };
  async function transfer() {
    for (; load.isOn; await sleep(50)) {
      const { stdout } = await pgbench(url, '--no-vacuum', '--client=2', '--time=1', ...flags).catch((error) => error);
      load.transfers += Number(/actually processed: (\d+)/.exec(stdout)?.[1] ?? 0);
    }
  }
  async function count() {
    for (let number = 0; load.isOn; await sleep(10)) {
      const client = new pg.Client(url).on('error', () => {});
      try {
        await client.connect();
        for (; load.isOn; await sleep(10)) {
          await client.query('INSERT INTO receipts VALUES ($1)', [++number]);
          load.receipts.push({ number, atMs: performance.now() });
        }
      } catch {
        // The database is away.
      }
      await client.end().catch(() => {});
    }
  }
  const clients = Promise.all([transfer(), count()]);
  return Object.assign(load, { stop: () => ((load.isOn = false), clients) });
}

/** Once the load has stopped. All three are 0 if nothing was lost. */
export async function audit(url, { transfers, receipts }) {
  const [sums] = await query(
    url,
    `SELECT (SELECT count(*) FROM pgbench_history) AS recorded, (SELECT sum(delta) FROM pgbench_history) AS history,
      (SELECT sum(abalance) FROM pgbench_accounts) AS accounts, (SELECT sum(tbalance) FROM pgbench_tellers) AS tellers,
      (SELECT sum(bbalance) FROM pgbench_branches) AS branches`,
  );
  const kept = new Set((await query(url, 'SELECT number FROM receipts')).map(({ number }) => number));
  return {
    lostTransfers: Math.max(0, transfers - Number(sums.recorded)),
    lostReceipts: receipts.filter(({ number }) => !kept.has(number)).length,
    unbalanced: [sums.accounts, sums.tellers, sums.branches].filter((sum) => sum !== sums.history).length,
  };
}
