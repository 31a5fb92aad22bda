// PostgreSQL as a service, with pgbench's tables in it. Its log is on a volume of its own.
import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { apply } from '../../test/apps/support.js';
import { until } from './measure.js';

const PROGRAMS = `/usr/lib/postgresql/${readdirSync('/usr/lib/postgresql').at(-1)}/bin`;
const SUMS = `select (select sum(abalance) from pgbench_accounts), (select sum(tbalance) from pgbench_tellers),
  (select sum(bbalance) from pgbench_branches), sum(delta), count(*) from pgbench_history`;

/** Runs a command, and throws unless it succeeds. */
export async function must(box, ...args) {
  const { code, stdout, stderr } = await box.skep(args);
  if (code !== 0) throw new Error(`skep ${args.join(' ')}: ${stderr}`);
  return stdout;
}

/** Applies `APP/db`, which listens only on a socket. */
export async function aBank(box, app, more) {
  const sockets = box.scratch(app);
  // A snapshot's pid file names the server that was backed up, which runs on the same machine here.
  const command = `[ -e data/pg/PG_VERSION ] || ${PROGRAMS}/initdb -D data/pg -X "$PWD/wal/pg" -A trust -U skep -N
    rm -f data/pg/postmaster.pid data/pg/pg_wal; ln -s "$PWD/wal/pg" data/pg/pg_wal
    exec ${PROGRAMS}/postgres -D data/pg -h '' -k ${sockets}`;
  const health = {
    command: `${PROGRAMS}/pg_isready -h ${sockets} -U skep`,
    interval: '1s',
    timeout: '1s',
    failures: 1,
  };
  const db = {
    command,
    health,
    env: { LC_ALL: 'C' },
    stop: { signal: 'SIGINT' },
    volumes: { data: 'data', wal: 'wal' },
  };
  const { code, stderr } = await apply(box, { app, services: { db: { ...db, ...more } } });
  if (code !== 0) throw new Error(stderr);

  const env = { ...process.env, PGHOST: sockets, PGUSER: 'skep', PGDATABASE: 'postgres' };
  const run = async (program, ...args) => (await promisify(execFile)(join(PROGRAMS, program), args, { env })).stdout;
  const sql = (text) => run('psql', '-XAtc', text);
  return {
    sql,
    fill: (scale) => run('pgbench', '-i', '-q', '-I', 'dtGp', '-s', String(scale)),
    /** Writes until the function that it gives is called, which throws if a client failed meanwhile. */
    load(...flags) {
      const child = spawn(join(PROGRAMS, 'pgbench'), ['-n', '-T', '3600', ...flags], { env, stdio: 'ignore' });
      const exited = once(child, 'exit');
      return async () => {
        child.kill();
        if ((await exited)[1] !== 'SIGTERM') throw new Error('pgbench lost its connections');
      };
    },
    /** Waits until it has started, and gives the number of its transactions if their balances add up. */
    async audit() {
      let row;
      await until(async () => (row = await sql(SUMS).catch(() => '')), { everyMs: 200 });
      const [accounts, tellers, branches, history, count] = row.trim().split('|').map(Number);
      if (new Set([accounts, tellers, branches, history]).size > 1) throw new Error(`the balances differ: ${row}`);
      return count;
    },
  };
}
