// For how long PostgreSQL is away when it is moved under light writes, with 1 GB of data and with ten times that.
// The cells share this machine's disk and cores with the server, the database and its clients.
import { execFileSync } from 'node:child_process';
import { readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { sandbox } from '../test/support/cluster.js';
import { query } from '../test/support/postgres.js';
import { audit, bankManifest, pgbench, startLoad } from '../test/volumes/bank.js';
import { report, timed, until } from './support/measure.js';

/** Its accounts, all of which are written to at random, come to 1 GB. */
const SCALE = 68;
const TRANSFERS_A_SECOND = 50;
const IDLE_GB = Number(process.env.IDLE_GB ?? 9);

const box = sandbox(null);
async function skep(...args) {
  const { code, stdout, stderr } = await box.skep(args);
  if (code !== 0) throw new Error(stderr);
  return stdout;
}

async function joinCell(id) {
  const joining = (await skep('token', 'create', '--role', 'cell')).trim().split(' ').slice(1);
  await box.daemon([...joining, '--id', id, '--data-dir', join(box.folder, id), '--stack', 'host=host']);
}

async function move(url, cell) {
  const [{ bytes }] = JSON.parse(await skep('volume', 'list', '--json'));
  const load = await startLoad(url, [`--rate=${TRANSFERS_A_SECOND}`]);
  let wholeMs;
  try {
    await sleep(2000);
    wholeMs = await timed(() => skep('volume', 'move', 'bank/db', cell, '--yes'));
    const before = load.receipts.length;
    await until(() => load.receipts.length > before + 10);
  } finally {
    await load.stop();
  }
  const gaps = load.receipts.slice(1).map(({ atMs }, at) => atMs - load.receipts[at].atMs);
  const size = `${(bytes / 2 ** 30).toFixed(1)} GB`;
  report(`longest time without a commit, ${size}`, Math.max(...gaps) / 1000, 's');
  report(`the whole move, ${size}`, wholeMs / 1000, 's', JSON.stringify(await audit(url, load)));
  await skep('volume', 'remove', 'bank/db', '--copies', '--yes');
}

try {
  await box.daemon(['server', '--listen', '127.0.0.1:0', '--data-dir', join(box.folder, 'server')]);
  box.env.SKEP_CREDENTIALS = join(box.folder, 'server/admin.json');
  await joinCell('a');
  writeFileSync(join(box.folder, 'skep.yaml'), bankManifest({ settings: '-c max_wal_size=128MB' }));
  await skep('apply');
  await joinCell('b');
  const { services } = JSON.parse(await skep('status', 'bank', '--json'));
  const url = `postgres://bank@${services[0].instances[0].address}/postgres`;
  await until(() => query(url, 'SELECT 1').catch(() => false), { everyMs: 100 });
  await pgbench(url, '--initialize', `--scale=${SCALE}`);
  await query(url, 'CHECKPOINT');
  await move(url, 'b');

  const volumes = join(box.folder, 'b/volumes');
  const data = join(
    volumes,
    readdirSync(volumes).find((name) => name.startsWith('bank')),
    'data',
  );
  const fill =
    'head -c 1G /dev/urandom > idle-1; for n in $(seq 2 "$0"); do cp --reflink=never idle-1 idle-$n; done; sync -f .';
  if (IDLE_GB > 0) {
    execFileSync('sh', ['-c', fill, String(IDLE_GB)], { cwd: data });
    await move(url, 'a');
  }
} finally {
  await box.close();
}
