// A real PostgreSQL on loopback, in a temporary folder.
import { execFile, execFileSync, spawn } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { chownSync, existsSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import pg from 'pg';
import { needPeer } from './peers.js';

const VERSIONS = '/usr/lib/postgresql';
export const programs = (existsSync(VERSIONS) ? readdirSync(VERSIONS) : [])
  .map((version) => join(VERSIONS, version, 'bin'))
  .findLast((folder) => existsSync(join(folder, 'initdb')));

const needPostgres = (context) => needPeer(context, programs, "Debian's postgresql (.ci/peers/postgresql.sh)");

export async function freePort() {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address();
  await once(server.close(), 'close');
  return port;
}

/** PostgreSQL refuses to run as root. */
function unprivileged() {
  const id = (flag) => Number(execFileSync('id', [flag, 'nobody'], { encoding: 'utf8' }));
  return process.getuid() === 0 ? { uid: id('-u'), gid: id('-g') } : {};
}

export async function query(url, text, values) {
  const client = new pg.Client(url);
  await client.connect();
  return (await client.query(text, values).finally(() => client.end())).rows;
}

/**
 * Starts a cluster, or a streaming replica of one, with these `files` in its data folder. `stop()` is a crash, after
 * which `start()` brings it back on the same port.
 */
export async function startPostgres({ replicaOf, files = {} } = {}) {
  const folder = mkdtempSync(join(tmpdir(), 'skep-postgres-'));
  const options = { cwd: folder, env: { ...process.env, LC_ALL: 'C' }, ...unprivileged() };
  if (options.uid) chownSync(folder, options.uid, options.gid);
  const run = (program, ...args) =>
    promisify(execFile)(join(programs, program), ['-D', folder, '-U', 'skep', '-N', ...args], options);
  if (replicaOf) await run('pg_basebackup', '-h', '127.0.0.1', '-p', replicaOf.port, '-R', '-c', 'fast');
  else await run('initdb', '-A', 'trust');
  for (const [name, content] of Object.entries(files)) {
    writeFileSync(join(folder, name), content, { mode: 0o600 });
    if (options.uid) chownSync(join(folder, name), options.uid, options.gid);
  }
  const port = await freePort();
  const urlOf = (name) => `postgres://skep@127.0.0.1:${port}/${name}`;
  let child;
  let databases = 0;

  function start() {
    child = spawn(join(programs, 'postgres'), ['-D', folder, '-h', '127.0.0.1', '-p', port, '-k', folder], options);
    let log = '';
    return new Promise((resolve, reject) => {
      child.stderr.on('data', (text) => {
        log = (log + text).slice(-10_000);
        if (/ready to accept (read.only )?connections/.test(log)) resolve();
      });
      child.on('exit', () => reject(new Error(`PostgreSQL exited: ${log}`)));
    });
  }

  async function stop() {
    if (child.exitCode === null && child.kill('SIGQUIT')) await once(child, 'exit');
  }

  await start();
  return {
    folder,
    port,
    urlOf,
    start,
    stop,
    promote: () => query(urlOf('postgres'), 'SELECT pg_promote()'),
    /** The URL of a new, empty database. */
    async database() {
      const name = `skep_${++databases}`;
      await query(urlOf('postgres'), `CREATE DATABASE ${name}`);
      return urlOf(name);
    },
    async close() {
      await stop();
      rmSync(folder, { recursive: true, force: true });
    },
  };
}

/** One cluster for a test file, given its `afterAll`. It starts when a test first asks for it, with its context. */
export function sharedPostgres(afterAll, start = startPostgres) {
  let started;
  afterAll(async () => (await started)?.close());
  return (context) => {
    needPostgres(context);
    return (started ??= start());
  };
}

/** A cluster for one test. */
export async function ownPostgres(context, options) {
  needPostgres(context);
  const cluster = await startPostgres(options);
  context.onTestFinished(() => cluster.close());
  return cluster;
}

export const keyLine = (label) => `${label} ${randomBytes(32).toString('base64')}\n`;

/** Writes an encryption key file, which a server on PostgreSQL must be given. */
export function writeKeyFile(folder, text = keyLine('one'), name = 'skep.key') {
  writeFileSync(join(folder, name), text, { mode: 0o600 });
  return join(folder, name);
}
