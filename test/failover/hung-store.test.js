// A store that neither answers nor fails. Each test waits out a limit, so they wait together.
import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { readFileSync, renameSync } from 'node:fs';
import { open } from 'node:fs/promises';
import { join } from 'node:path';
import pg from 'pg';
import { expect, test } from 'vitest';
import { BbsClient } from '../../src/client/index.js';
import { sandbox } from '../support/cluster.js';
import { ownPostgres, writeKeyFile } from '../support/postgres.js';
import { healthOf } from './servers.js';

function setUp(context) {
  const box = sandbox(context.onTestFinished);
  async function start(...flags) {
    const server = await box.server(...flags);
    const client = new BbsClient({ urls: [server.url], attempts: 1, timeoutMs: 120_000 });
    context.onTestFinished(() => client.close());
    await client.upsertDomain('before', 0);
    return { server, client };
  }
  return { box, start };
}

async function expectRecovery({ expect }, server, client) {
  await expect.poll(() => healthOf(server)).toBe(200);
  await client.upsertDomain('after', 0);
  const served = await client.domains();
  await server.stop('SIGKILL');
  await server.restart();
  // Whatever became of the commit that hung, the server and its store agree.
  await expect.poll(() => client.domains().then((domains) => domains.sort())).toEqual(served.sort());
  expect(served).toEqual(expect.arrayContaining(['before', 'after']));
}

test.concurrent("calls fail while SQLite's thread hangs in a system call", { timeout: 180_000 }, async (context) => {
  const { box, start } = setUp(context);
  const { server, client } = await start();
  // The thread reads the key file for a rotation, and hangs on a pipe in its place until that is closed.
  const [key, pipe] = [join(server.dataDir, 'encryption.key'), join(box.folder, 'pipe')];
  const text = readFileSync(key, 'utf8');
  execFileSync('mkfifo', ['--mode=600', pipe]);
  renameSync(pipe, key);
  const rotation = box.skep(['key', 'rotate', '--server', server.url]);
  const writer = await open(key, 'w');

  await context.expect(client.upsertDomain('during', 0)).rejects.toThrow(/has not answered for 25 s.*may or may not/);
  context.expect(await healthOf(server)).toBe(503);
  context.expect(await (await fetch(`${server.url}/api/v1/cells`)).text()).toContain('has not answered');
  context.expect(await rotation).toMatchObject({ code: 1, stderr: expect.stringContaining('has not answered') });

  renameSync(writeKeyFile(box.folder, text), key);
  await writer.close();
  await expectRecovery(context, server, client);
});

test.concurrent("calls fail while PostgreSQL's tables are locked", { timeout: 180_000 }, async (context) => {
  const { box, start } = setUp(context);
  const url = await (await ownPostgres(context)).database();
  const { server, client } = await start('--database', url, '--encryption-key-file', writeKeyFile(box.folder));
  const locker = new pg.Client(url).on('error', () => {});
  await locker.connect();
  await locker.query('BEGIN; LOCK skep_records, skep_chunks');

  // The lease is renewed all the while, and the commit stands in line behind uploads.
  const uploads = ['a', 'b', 'c', 'd', 'e', 'f'].map((body) =>
    fetch(`${server.url}/api/v1/artifacts/${createHash('sha256').update(body).digest('hex')}`, { method: 'PUT', body }),
  );
  await context.expect
    .poll(async () => (await locker.query('SELECT FROM pg_locks WHERE NOT granted')).rowCount)
    .toBe(1);
  await context.expect(client.upsertDomain('during', 0)).rejects.toThrow(/answer|statement timeout/);
  context.expect(await healthOf(server)).toBe(503);

  await locker.end();
  await Promise.allSettled(uploads);
  await expectRecovery(context, server, client);
});
