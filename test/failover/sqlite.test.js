import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { DatabaseSync } from '@photostructure/sqlite';
import { expect, test } from 'vitest';
import { sandbox, SKEP } from '../support/cluster.js';
import { needPeer } from '../support/peers.js';
import { keyLine } from '../support/postgres.js';
import { clientOf, healthOf, runWorkload, writeLoad } from './servers.js';

const OWN_MOUNTS = ['--map-root-user', '--mount'];

test('kill -9 under load loses no acknowledged write', async () => {
  const server = await sandbox().server();
  const load = writeLoad(server);
  await expect.poll(() => load.acknowledged.length).toBeGreaterThan(200);
  await server.stop('SIGKILL');
  await server.restart();
  expect(await load.lost()).toEqual([]);
});

test('on a full disk calls fail clearly, and the server recovers unaided', async (context) => {
  const box = sandbox();
  const disk = box.scratch('disk');
  const mount = ['mount', '-t', 'tmpfs', '-o', 'size=64m', 'disk', disk];
  needPeer(context, spawnSync('unshare', [...OWN_MOUNTS, ...mount]).status === 0, 'unshare, and user namespaces');
  const skep = [process.execPath, SKEP, 'server', '--insecure', '--listen', '127.0.0.1:0', '--data-dir', disk];
  const script = ['sh', '-c', `${mount.join(' ')} && exec "$@"`, 'sh', ...skep];
  const child = spawn('unshare', [...OWN_MOUNTS, ...script], { cwd: box.folder, env: box.env });
  let log = '';
  child.stderr.on('data', (text) => (log += text));
  const server = { url: /http\S+/.exec(await once(child.stdout, 'data'))[0] };
  const workload = await runWorkload(box, server);
  const load = writeLoad(server);
  await expect.poll(() => load.acknowledged.length).toBeGreaterThan(20);

  const ballast = `/proc/${child.pid}/root${disk}/ballast`;
  expect(() => writeFileSync(ballast, Buffer.alloc(64 * 1024 * 1024))).toThrow(/ENOSPC/);
  await expect.poll(() => log).toMatch(/disk is full/);
  await expect.poll(async () => (await fetch(`${server.url}/api/v1/cells`)).text()).toMatch(/disk is full/);

  rmSync(ballast);
  const before = load.acknowledged.length;
  await expect.poll(() => load.acknowledged.length).toBeGreaterThan(before + 100);
  expect(await load.lost()).toEqual([]);
  await workload.expectUndisturbed();
});

test('a second server on the folder is refused, also after a backup', async () => {
  const box = sandbox();
  const server = await box.server();
  expect(await box.skep(['backup', 'file', '--server', server.url])).toMatchObject({ code: 0 });
  await expect(box.server()).rejects.toThrow(/exited with 1: skep: cannot open .*another skep is using it/);
  await clientOf(server).upsertDomain('unharmed', 0);
  expect(await healthOf(server)).toBe(200);
});

test('a newer schema is refused, and left as it is', async () => {
  const box = sandbox();
  const server = await box.server();
  await server.stop();
  const path = join(server.dataDir, 'skep.db');
  const database = new DatabaseSync(path);
  database.exec('PRAGMA user_version = 99');
  database.close();
  const before = readFileSync(path);
  await expect(box.server()).rejects.toThrow(/exited with 1: .*a newer skep wrote it \(schema 99/);
  expect(readFileSync(path).equals(before)).toBe(true);
});

test('a server makes its own key, and does not start without it', async () => {
  const box = sandbox();
  const server = await box.server();
  await server.stop();
  const path = join(server.dataDir, 'encryption.key');
  expect([path, join(server.dataDir, 'skep.db')].map((file) => statSync(file).mode & 0o777)).toEqual([0o600, 0o600]);
  writeFileSync(path, keyLine('another'));
  await expect(box.server()).rejects.toThrow(/exited with 1: .*needs the encryption key .* does not have it/);
  rmSync(path);
  await expect(box.server()).rejects.toThrow(/exited with 1: .*encryption.key is missing/);
});
