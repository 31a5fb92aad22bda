// Destroys every machine of a cluster, and brings it back from S3 by the steps of docs/backups.md. It needs root, restic,
// Debian's postgresql and SeaweedFS's `weed`, and runs in a network namespace of its own.
import { deepStrictEqual, strictEqual } from 'node:assert';
import { execFileSync, spawn, spawnSync } from 'node:child_process';
import { copyFileSync, readlinkSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { apply } from '../test/apps/support.js';
import { processesIn, sandbox } from '../test/support/cluster.js';
import { findOnPath } from '../test/support/peers.js';
import { joinedCell, secureServer } from '../test/support/secure-cluster.js';
import { aBank, must } from './support/bank.js';
import { report, timed, until } from './support/measure.js';

const REPOSITORY = 's3:http://127.0.0.1:8333/backups';
const KEYS = { AWS_ACCESS_KEY_ID: 'drill', AWS_SECRET_ACCESS_KEY: 'only for the drill' };
const PASSWORD = 'kept elsewhere';
const network = readlinkSync('/proc/self/ns/net');

if (!findOnPath('weed')) throw new Error("the drill needs `weed` on the PATH, from conda-forge's seaweedfs");
if ((process.argv[2] ?? network) === network) {
  const again = ['--net', process.execPath, import.meta.filename, network];
  process.exit(spawnSync('unshare', again, { stdio: 'inherit' }).status ?? 1);
}
execFileSync(findOnPath('ip'), ['link', 'set', 'lo', 'up']);

const box = sandbox(null);
const json = async (...args) => JSON.parse((await box.skep([...args, '--json'])).stdout);

async function startS3() {
  const cwd = box.scratch('s3');
  const credentials = [{ accessKey: KEYS.AWS_ACCESS_KEY_ID, secretKey: KEYS.AWS_SECRET_ACCESS_KEY }];
  const identities = [{ name: 'drill', credentials, actions: ['Admin', 'Read', 'Write', 'List'] }];
  writeFileSync(join(cwd, 's3.json'), JSON.stringify({ identities }));
  const flags = ['-dir=.', '-ip=127.0.0.1', '-ip.bind=127.0.0.1', '-master.volumeSizeLimitMB=256', '-volume.max=50'];
  spawn('weed', ['server', ...flags, '-master.telemetry=false', '-s3', '-s3.config=s3.json'], { cwd, stdio: 'ignore' });
  await until(() => fetch('http://127.0.0.1:8333').catch(() => false), { everyMs: 200 });
}

async function destroy(daemons) {
  await Promise.all(daemons.map((daemon) => daemon.stop('SIGKILL')));
  for (const { dataDir } of daemons) {
    await until(() => processesIn(dataDir).filter((pid) => spawnSync('kill', ['-KILL', String(pid)])).length === 0);
    rmSync(dataDir, { recursive: true });
  }
  delete box.env.SKEP_CREDENTIALS;
}

try {
  await startS3();
  const server = await secureServer(box);
  const cells = await Promise.all(['a', 'b'].map((id) => joinedCell(box, server, id)));
  await must(box, 'settings', 'set', 'backup.repository', REPOSITORY);
  await must(box, 'settings', 'set', 'backup.password', PASSWORD);
  for (const [name, value] of Object.entries(KEYS)) await must(box, 'settings', 'set', `backup.env.${name}`, value);
  await box.skep(['secret', 'set', 'site', 'word'], { input: 'swordfish' });
  writeFileSync(join(box.scratch('source'), 'page'), 'uploaded');
  const web = { source: 'source', command: 'exec sleep 3600', env: { WORD: '${{ secrets.word }}' } };
  strictEqual((await apply(box, { app: 'site', services: { web } })).code, 0);
  const bank = await aBank(box, 'shop', { backup: { schedule: '0 3 * * *' } });
  await bank.fill(2);
  const stop = bank.load('-c', '2');
  await until(async () => Number(await bank.sql('select count(*) from pgbench_history')) > 100, { everyMs: 200 });
  await must(box, 'volume', 'backup', 'shop/db');
  await stop();
  const keyFile = join(box.folder, 'skep.key');
  copyFileSync(join(server.dataDir, 'encryption.key'), keyFile);

  await destroy([server, ...cells]);

  let transactions;
  const tookMs = await timed(async () => {
    const store = ['--encryption-key-file', keyFile];
    const restore = ['restore', '--repository', REPOSITORY, ...store, '--data-dir', join(box.folder, 'new-server')];
    const { code, stderr } = await box.skep(restore, { env: KEYS, input: PASSWORD });
    strictEqual(code, 0, stderr);
    await joinedCell(box, await secureServer(box, store, { name: 'new-server' }), 'c');
    await must(box, 'resume');
    await must(box, 'volume', 'restore', 'shop/db');
    for (const id of ['a', 'b']) await must(box, 'cells', 'remove', id);
    transactions = await bank.audit();
    const said = async () => (await box.skep(['exec', 'site/web', '--', 'sh', '-c', 'echo $WORD $(cat page)'])).stdout;
    await until(async () => (await said()) === 'swordfish uploaded\n', { everyMs: 200 });
  });
  for (const { serverName } of await json('problems')) if (serverName) await must(box, 'servers', 'remove', serverName);
  await must(box, 'volume', 'backup', 'shop/db');
  deepStrictEqual(await json('problems'), []);
  report('from nothing to apps and data back', tookMs / 1000, 's', `${transactions} transactions add up`);
} finally {
  await box.close();
}
