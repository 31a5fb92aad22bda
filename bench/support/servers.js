import { execFile } from 'node:child_process';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { ROOT, sandbox } from '../../test/support/cluster.js';
import { startPostgres, writeKeyFile } from '../../test/support/postgres.js';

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
  const pem = ['ca', 'cert', 'key'].flatMap((name) => [`--${name}`, join(box.folder, 'pem', `${name}.pem`)]);
  const load = [
    join(ROOT, 'test/recorded/tools/lib/bbs-load.mjs'),
    '--url',
    server.url,
    ...pem,
    '--instances',
    instances,
    '--max-seconds',
    1800,
  ];
  const { stdout } = await promisify(execFile)(process.execPath, load.map(String));
  return { server, figures: JSON.parse(stdout) };
}
