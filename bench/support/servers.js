import { join } from 'node:path';
import { sandbox } from '../../test/support/cluster.js';
import { startPostgres, writeKeyFile } from '../../test/support/postgres.js';
import { generateLoad } from './load.js';

/** Runs `work` with a sandbox and the flags that put a server on a new store of this kind. */
export async function onStore(store, work) {
  const box = sandbox(null);
  const postgres = store === 'PostgreSQL' ? await startPostgres() : undefined;
  try {
    const flags = postgres
      ? ['--database', await postgres.database(), '--encryption-key-file', writeKeyFile(box.folder)]
      : [];
    return await work(box, flags);
  } finally {
    await box.close();
    await postgres?.close();
  }
}

/** A server with mutual TLS and no cells, and the load generator aimed at it. */
export async function loadedServer(box, storeFlags, instances) {
  const own = [
    '--listen',
    '127.0.0.1:0',
    '--data-dir',
    join(box.folder, 'server'),
    '--no-placement',
    '--no-convergence',
  ];
  const server = await box.daemon(['server', ...own, ...storeFlags]);
  const made = await box.skep([
    'credentials',
    'create',
    'load',
    '--role',
    'admin',
    '--pem',
    'pem',
    '--credentials',
    join(server.dataDir, 'admin.json'),
  ]);
  if (made.code !== 0) throw new Error(made.stderr);
  const pem = Object.fromEntries(['ca', 'cert', 'key'].map((name) => [name, join(box.folder, 'pem', `${name}.pem`)]));
  return { server, figures: await generateLoad(server.url, pem, instances) };
}
