// node test/releases/make-fixtures.js COMMIT
// Has that commit of skep run a cluster, stops it in the middle of everything, and keeps what it stored.
import { execFileSync } from 'node:child_process';
import { copyFileSync, mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { sandbox } from '../support/cluster.js';
import { startPostgres } from '../support/postgres.js';
import { startServer } from './support/members.js';
import { build, FIXTURES, outputOf, running } from './support/releases.js';
import { playScenario } from './support/scenario.js';
import { folderOf, TERRAFORMS } from './support/terraform.js';

const [commit] = process.argv.slice(2);
if (!commit) throw new Error('name the released commit');
const folder = join(FIXTURES, commit);
mkdirSync(folder, { recursive: true });
const { root, program } = await build(commit);
const box = running(sandbox(null), program);

function archive(name, ...paths) {
  const options = ['--numeric-owner', '--exclude=*.sock', '--directory', box.folder];
  execFileSync('tar', ['--create', '--gzip', '--file', join(folder, `${name}.tar.gz`), ...options, ...paths]);
}

/** The backup goes into PostgreSQL, which a server then leads until it dies. */
async function dumpFromPostgres() {
  const postgres = await startPostgres();
  try {
    const url = await postgres.database();
    const flags = ['--database', url, '--encryption-key-file', join(box.folder, 'server/encryption.key')];
    await outputOf(box, ['restore', 'cluster.backup', ...flags]);
    await (await startServer(box, ...flags)).stop('SIGKILL');
    const dump = execFileSync('pg_dump', ['--no-owner', '--no-unlogged-table-data', '--dbname', url], {
      maxBuffer: Infinity,
    });
    writeFileSync(join(folder, 'postgres.sql.gz'), gzipSync(dump, { level: 9 }));
  } finally {
    await postgres.close();
  }
}

try {
  const facts = await playScenario(box, root);
  archive('server', 'server');
  archive('cell', 'kept');
  archive('router', 'router');
  archive('clients', 'ann.json', 'bob.json', ...TERRAFORMS.map((cli) => `${folderOf(cli)}/terraform.tfstate`));
  copyFileSync(join(box.folder, 'cluster.backup'), join(folder, 'cluster.backup'));
  await dumpFromPostgres();
  writeFileSync(join(folder, 'facts.json'), `${JSON.stringify(facts, null, 2)}\n`);
} finally {
  await box.close();
}
