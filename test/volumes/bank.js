// PostgreSQL as a service with a volume, and pgbench as its clients.
import { execFile } from 'node:child_process';
import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import pg from 'pg';
import { until } from '../../bench/support/measure.js';
import { apply, statusOf } from '../apps/support.js';
import { query } from '../support/postgres.js';

const VERSIONS = '/usr/lib/postgresql';
export const PROGRAMS = (existsSync(VERSIONS) ? readdirSync(VERSIONS) : [])
  .map((version) => join(VERSIONS, version, 'bin'))
  .findLast((folder) => existsSync(join(folder, 'pgbench')));

export const pgbench = (url, ...flags) => promisify(execFile)(join(PROGRAMS, 'pgbench'), [...flags, url]);

/** Resolves to the URL of `APP/db`, once that takes queries. */
export async function bankUrl(box, app) {
  let url;
  const answers = async () => {
    url = `postgres://bank@${(await statusOf(box, app)).services[0].instances[0]?.address}/postgres`;
    return query(url, 'SELECT 1').catch(() => false);
  };
  await until(answers, { everyMs: 100 });
  return url;
}

/**
 * Applies `APP/db`, and resolves to its URL. Its log has a volume of its own, so a copy must be of one moment across
 * both. SIGINT is PostgreSQL's fast shutdown, which its own image asks for too.
 */
export async function openBank(box, app, { initdb = '', settings = '', ...more } = {}) {
  // A snapshot's pid file names the server that was backed up, which runs on the same machine here.
  const start = `[ -d data/pg ] || ${PROGRAMS}/initdb -D data/pg -X "$PWD/wal/pg" -U bank -A trust -N ${initdb}
    rm -f data/pg/postmaster.pid data/pg/pg_wal; ln -s "$PWD/wal/pg" data/pg/pg_wal
    exec ${PROGRAMS}/postgres -D data/pg -h 127.0.0.1 -p $PORT -k '' ${settings}`;
  const db = {
    command: ['sh', '-c', start],
    port: 5432,
    env: { LC_ALL: 'C' },
    volumes: { data: 'data', wal: 'wal' },
    stop: { signal: 'SIGINT', timeout: '60s' },
  };
  const { code, stderr } = await apply(box, { app, services: { db: { ...db, ...more } } });
  if (code !== 0) throw new Error(stderr);
  return bankUrl(box, app);
}

/**
 * Keeps pgbench running, again whenever the database has dropped it. Beside it a client numbers its transactions, so
 * that each one that was acknowledged can be looked for afterwards.
 */
export async function startLoad(url, flags = []) {
  await query(url, 'DROP TABLE IF EXISTS receipts; CREATE TABLE receipts (number int)');
  const [{ recorded }] = await query(url, 'SELECT count(*) AS recorded FROM pgbench_history');
  const load = { transfers: Number(recorded), receipts: [], drops: 0, isOn: true };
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
        load.drops++;
      }
      await client.end().catch(() => {});
    }
  }
  const clients = Promise.all([transfer(), count()]);
  return Object.assign(load, {
    stop: () => ((load.isOn = false), clients),
    /** What has been acknowledged until now. */
    soFar: () => ({ transfers: load.transfers, receipts: [...load.receipts] }),
    /** Resolves after more transfers and receipts. */
    progress() {
      const { transfers, receipts } = load.soFar();
      return until(() => load.transfers > transfers && load.receipts.length > receipts.length, { everyMs: 20 });
    },
    longestGapMs: () =>
      load.receipts.slice(1).reduce((most, { atMs }, at) => Math.max(most, atMs - load.receipts[at].atMs), 0),
  });
}

export const NOTHING_LOST = { lostTransfers: 0, lostReceipts: 0, unbalanced: 0 };

/** Of a database that nothing writes to. */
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
