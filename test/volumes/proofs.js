// What the tests prove in small, and the benchmarks in full.
import { deepStrictEqual, strictEqual } from 'node:assert';
import { spawnSync } from 'node:child_process';
import { copyFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { until } from '../../bench/support/measure.js';
import { apply, writeFiles } from '../apps/support.js';
import { processesIn } from '../support/cluster.js';
import { audit, bankUrl, NOTHING_LOST, openBank, pgbench, startLoad } from './bank.js';
import { joinCell, jsonOf, must, startServer, useRepository } from './support.js';

const PASSWORD = 'kept elsewhere';
const SMALL = { initdb: '--wal-segsize=1' };

export async function backUp(box, service) {
  const [, snapshot] = /as the snapshot (\w+)\. It was paused/.exec(await must(box, 'volume', 'backup', service));
  return snapshot;
}

/** Each backup must start, add up, and hold all that was acknowledged before it began. No client may be dropped. */
export async function restoreBackupsTakenUnderLoad(box, count) {
  // Frequent checkpoints, so that the tables' files change too.
  const url = await openBank(box, 'shop', { ...SMALL, settings: '-c max_wal_size=4MB -c min_wal_size=2MB' });
  await pgbench(url, '--initialize');
  const [load, backups] = [await startLoad(url), []];
  try {
    while (backups.length < count) {
      await load.progress();
      backups.push({ before: load.soFar(), snapshot: await backUp(box, 'shop/db') });
    }
  } finally {
    await load.stop();
  }
  strictEqual(load.drops, 0);
  await openBank(box, 'staging', SMALL);
  for (const { snapshot, before } of backups) {
    await must(box, 'volume', 'restore', 'staging/db', snapshot, '--from', 'shop/db');
    deepStrictEqual(await audit(await bankUrl(box, 'staging'), before), NOTHING_LOST);
  }
  return backups;
}

async function destroy(daemons) {
  await Promise.all(daemons.map((daemon) => daemon.stop('SIGKILL')));
  for (const { dataDir } of daemons) {
    await until(() => {
      const pids = processesIn(dataDir);
      spawnSync('kill', ['-KILL', ...pids.map(String)]);
      return pids.length === 0;
    });
    rmSync(dataDir, { recursive: true });
  }
}

/** Destroys every machine of a cluster, and brings it back by the steps of docs/guides/backups.md. */
export async function drill(box, { location, env }) {
  const server = await startServer(box, 'server');
  const cells = await Promise.all(['a', 'b'].map((id) => joinCell(box, server, id)));
  await useRepository(box, location, PASSWORD, env);
  await box.skep(['secret', 'set', 'site/word'], { input: 'swordfish' });
  writeFiles(box, { 'source/page': 'uploaded' });
  const web = { source: 'source', command: 'exec sleep 3600', env: { WORD: '${{ secrets.word }}' } };
  const applied = await apply(box, { app: 'site', services: { web } });
  strictEqual(applied.code, 0, applied.stderr);
  const url = await openBank(box, 'shop', { ...SMALL, backup: { schedule: '0 3 29 2 *' } });
  await pgbench(url, '--initialize');
  const load = await startLoad(url, ['--rate=200']);
  const before = await load.progress().then(load.soFar);
  await backUp(box, 'shop/db').finally(load.stop);
  const keyFile = join(box.folder, 'skep.key');
  copyFileSync(join(server.dataDir, 'encryption.key'), keyFile);

  await destroy([server, ...cells]);

  const [beganMs, store] = [performance.now(), ['--encryption-key-file', keyFile]];
  const restore = ['restore', '--repository', location, ...store, '--data-dir', join(box.folder, 'new-server')];
  const { code, stderr } = await box.skep(restore, { env, input: PASSWORD });
  strictEqual(code, 0, stderr);
  await joinCell(box, await startServer(box, 'new-server', ...store), 'c');
  await must(box, 'resume');
  await must(box, 'volume', 'restore', 'shop/db');
  for (const id of ['a', 'b']) await must(box, 'cells', 'remove', id);
  deepStrictEqual(await audit(await bankUrl(box, 'shop'), before), NOTHING_LOST);
  const said = async () => (await box.skep(['exec', 'site/web', '--', 'sh', '-c', 'echo $WORD $(cat page)'])).stdout;
  await until(async () => (await said()) === 'swordfish uploaded\n', { everyMs: 200 });
  const tookMs = performance.now() - beganMs;

  for (const { serverName } of await jsonOf(box, 'problems'))
    if (serverName) await must(box, 'servers', 'remove', serverName);
  await backUp(box, 'shop/db');
  deepStrictEqual(await jsonOf(box, 'problems'), []);
  return tookMs;
}
