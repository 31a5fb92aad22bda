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
const programs = (existsSync(VERSIONS) ? readdirSync(VERSIONS) : [])
  .map((version) => join(VERSIONS, version, 'bin'))
  .findLast((folder) => existsSync(join(folder, 'initdb')));

async function freePort() {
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

/** Starts a cluster. `stop()` is a crash, after which `start()` brings it back on the same port. */
export async function startPostgres() {
  const folder = mkdtempSync(join(tmpdir(), 'skep-postgres-'));
  const options = { cwd: folder, env: { ...process.env, LC_ALL: 'C' }, ...unprivileged() };
  if (options.uid) chownSync(folder, options.uid, options.gid);
  await promisify(execFile)(join(programs, 'initdb'), ['-D', folder, '-U', 'skep', '-A', 'trust', '-N'], options);
  const port = await freePort();
  const urlOf = (name) => `postgres://skep@127.0.0.1:${port}/${name}`;
  let child;
  let databases = 0;

  function start() {
    child = spawn(join(programs, 'postgres'), ['-D', folder, '-h', '127.0.0.1', '-p', port, '-k', ''], options);
    let log = '';
    return new Promise((resolve, reject) => {
      child.stderr.on('data', (text) => {
        log = (log + text).slice(-10_000);
        if (log.includes('ready to accept connections')) resolve();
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
    start,
    stop,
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
export function sharedPostgres(afterAll) {
  let started;
  afterAll(async () => (await started)?.close());
  return (context) => {
    needPeer(context, programs, "Debian's postgresql (.ci/peers/postgresql.sh)");
    return (started ??= startPostgres());
  };
}

export const keyLine = (label) => `${label} ${randomBytes(32).toString('base64')}\n`;

/** Writes an encryption key file, which a server on PostgreSQL must be given. */
export function writeKeyFile(folder, text = keyLine('one'), name = 'skep.key') {
  writeFileSync(join(folder, name), text, { mode: 0o600 });
  return join(folder, name);
}
