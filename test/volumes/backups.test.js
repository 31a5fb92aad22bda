// Backups and restores under the real commands, with restic and a folder.
import { execFileSync } from 'node:child_process';
import * as fs from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeEach, expect, test } from 'vitest';
import { backUpVolumes, listSnapshots, readDump } from '../../src/api/backups/endpoints.js';
import { getVolumeOperation } from '../../src/api/volumes/endpoints.js';
import { ApiClient } from '../../src/client/api-client.js';
import { apply, writeFiles } from '../apps/support.js';
import { SKEP, sandbox } from '../support/cluster.js';
import { findOnPath, needPeer } from '../support/peers.js';
import { joinedCell, secureServer } from '../support/secure-cluster.js';
import { dataOf, jsonOf, must, useRepository } from './support.js';
import { describeTree } from './trees.js';

const PASSWORD = `it's a "long" $password`;
/** At any one moment, `one/count` is what `two/count` is, or one more. */
const COUNTER = `const fs = require('fs');
const files = ['one/count', 'two/count'].map((path) => fs.openSync(path, 'w'));
for (let count = 0; ; count++) {
  for (const file of files) fs.writeSync(file, String(count), 0);
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 1);
}`;
const counter = (backup) => ({
  command: '[ -e still ] && exec sleep 600; exec node counter.js',
  files: { 'counter.js': COUNTER },
  volumes: { one: 'one', two: 'two' },
  placement: { labels: { side: 'a' } },
  backup,
});

const box = sandbox(afterAll);
const repository = join(box.folder, 'repository');
let server;

const skep = (...args) => must(box, ...args);
const refusal = async (...args) => (await box.skep(args)).stderr;
const json = (...args) => jsonOf(box, ...args);

beforeEach(async (context) => {
  needPeer(context, findOnPath('restic') && findOnPath('setfattr'), "Debian's restic and attr (.ci/peers/restic.sh)");
  if (server) return;
  server = await secureServer(box);
  await Promise.all(['a', 'b'].map((id) => joinedCell(box, server, id, '--label', `side=${id}`)));
  expect((await apply(box, { services: { db: counter({ keep: { last: 1 } }) } })).code).toBe(0);
});

test('a snapshot is of one moment, and comes back whole in another app on another cell', async () => {
  expect(await refusal('volume', 'backup', 'shop/db')).toContain('backup.repository and backup.password');
  await skep('settings', 'set', 'backup.password', PASSWORD);
  expect(await skep('settings', 'set', 'backup.repository', repository)).toContain('same disk as the volumes');
  const odd = `mkdir odd; cd odd; echo 1 >file; ln file link; ln -s /nowhere symlink; mkfifo pipe; chmod 2750 .
    truncate -s 30M sparse; echo end >>sparse; printf x >"$(printf 'caf\\351')"; setfattr -n user.type -v text file; chmod 400 file
    mkdir closed; ln -s "../$(printf 'caf\\351')" closed/latin1; ln -s é utf8; touch -hd 2001-01-01 closed/latin1 closed; chmod 500 closed`;
  await skep('exec', 'shop/db', '--', 'sh', '-ec', `cd one; ${odd}`);
  expect(await skep('volume', 'backup', 'shop/db')).toMatch(/Backed up shop\/db .* It was paused for \d+m?s/);

  const staging = { ...counter(), files: { still: '' }, placement: undefined };
  expect((await apply(box, { app: 'staging', services: { db: staging } })).code).toBe(0);
  expect(await skep('volume', 'restore', 'staging/db', '--from', 'shop/db', '--cell', 'b')).toContain('Restored');
  const [one, two] = ['one', 'two'].map((name) => dataOf(box, 'b', `staging-db-${name}`));
  const [first, second] = [one, two].map((folder) => Number(fs.readFileSync(join(folder, 'count'), 'utf8')));
  expect([second > 0, [0, 1].includes(first - second)]).toEqual([true, true]);
  expect(describeTree(join(one, 'odd'))).toEqual(describeTree(join(dataOf(box, 'a', 'shop-db-one'), 'odd')));
  expect(String(execFileSync('getfattr', ['-d', 'odd/file'], { cwd: one }))).toContain('user.type="text"');
  expect(fs.statSync(join(one, 'odd/sparse')).blocks * 512).toBeLessThan(2 ** 20);
});

test('a damaged snapshot fails its restore, which changes nothing', async () => {
  const packs = fs.readdirSync(join(repository, 'data'), { recursive: true }).filter((name) => name.includes('/'));
  const whole = packs.map((name) => join(repository, 'data', name)).map((file) => [file, fs.readFileSync(file)]);
  const before = await json('volume', 'list', 'staging');
  for (const [file, bytes] of whole) fs.writeFileSync(file, Buffer.from(bytes).fill(0, 20, 40));
  try {
    expect(await refusal('volume', 'restore', 'staging/db', '--from', 'shop/db')).toContain('verification failed');
    expect(await json('volume', 'list', 'staging')).toEqual(before);
  } finally {
    for (const [file, bytes] of whole) fs.writeFileSync(file, bytes);
  }
});

test('a volume that the last snapshot lacks is not shown as backed up', async () => {
  const db = counter({ keep: { last: 1 } });
  expect((await apply(box, { services: { db: { ...db, volumes: { ...db.volumes, new: 'new' } } } })).code).toBe(0);
  const backedUp = (await json('volume', 'list', 'shop')).map(({ id, lastBackup }) => [id, Boolean(lastBackup)]);
  expect(Object.fromEntries(backedUp)).toEqual({ 'shop/db/new': false, 'shop/db/one': true, 'shop/db/two': true });
});

test('a restore needs no writing to the repository, which may be full or read-only', async () => {
  // A file in the place of the folder stops root too.
  const locks = join(repository, 'locks');
  await expect.poll(() => fs.rmdirSync(locks) ?? fs.writeFileSync(locks, '')).toBeUndefined();
  try {
    expect(await skep('volume', 'restore', 'staging/db', '--from', 'shop/db')).toContain('Restored');
  } finally {
    fs.rmSync(locks);
    fs.mkdirSync(locks);
  }
});

test('a repository that is gone is a problem, changes no data, and is not made anew', async () => {
  fs.renameSync(repository, `${repository}-away`);
  try {
    expect(await refusal('volume', 'backup', 'shop/db')).toContain('does not find the repository');
    expect(await json('problems', 'shop')).toMatchObject([{ type: 'backup-failed', subject: 'shop/db' }]);
    expect(await refusal('volume', 'restore', 'shop/db')).toContain('cannot list the snapshots');
    expect(fs.existsSync(repository)).toBe(false);
  } finally {
    fs.renameSync(`${repository}-away`, repository);
  }
});

test('a dump is saved only if its command succeeds, and displaces what `keep` no longer wants', async () => {
  const command = '[ -e one/ready ] || { echo half; echo no connection >&2; exit 3; }; echo all of it';
  expect((await apply(box, { services: { db: counter({ keep: { last: 1 }, command }) } })).code).toBe(0);
  expect(await refusal('volume', 'backup', 'shop/db')).toContain('ended with status 3: no connection');
  fs.writeFileSync(join(dataOf(box, 'a', 'shop-db-one'), 'ready'), '');
  expect(await skep('volume', 'backup', 'shop/db')).toContain('Nothing was paused');
  expect(await json('problems', 'shop')).toEqual([]);
  await expect.poll(() => json('volume', 'snapshots', 'shop/db')).toMatchObject([{ kind: 'dump' }]);
  expect((await box.skep(['volume', 'restore', 'shop/db', '--dump', '-'])).stdout).toBe('all of it\n');
});

test('a dump fails if any command of its pipeline does', async () => {
  const command = `cat 'one/no|such' | gzip`;
  expect((await apply(box, { services: { db: counter({ keep: { last: 1 }, command }) } })).code).toBe(0);
  expect(await refusal('volume', 'backup', 'shop/db')).toMatch(/ended with status 1: cat: .*No such file/);
  fs.writeFileSync(join(dataOf(box, 'a', 'shop-db-one'), 'no|such'), 'rows');
  expect(await skep('volume', 'backup', 'shop/db')).toContain('Backed up');
});

test('commands wait for a backup that is under way, and a restore calls it off', async () => {
  const command = 'echo >>one/begun; until [ -e one/go ]; do sleep 0.1; done; echo rows';
  expect((await apply(box, { services: { db: counter({ keep: { last: 1 }, command }) } })).code).toBe(0);
  const one = dataOf(box, 'a', 'shop-db-one');
  const first = await server.call(backUpVolumes, { app: 'shop', service: 'db' });
  const second = box.start(['volume', 'backup', 'shop/db']);
  await expect.poll(() => second.output.stderr).toContain('Waiting for the backup of shop/db');
  fs.writeFileSync(join(one, 'go'), '');
  expect(await second.exited).toMatchObject({ code: 0, stdout: expect.stringContaining('Backed up') });
  expect(await server.call(getVolumeOperation, first)).toMatchObject({ phase: 'done' });

  await skep('volume', 'backup', 'staging/db');
  for (const name of ['go', 'begun']) fs.rmSync(join(one, name));
  const third = await server.call(backUpVolumes, { app: 'shop', service: 'db' });
  await expect.poll(() => fs.existsSync(join(one, 'begun'))).toBe(true);
  expect(await skep('volume', 'restore', 'shop/db', '--from', 'staging/db')).toContain('Restored');
  expect(await server.call(getVolumeOperation, third)).toMatchObject({ error: 'a restore took its place' });
  expect(await json('problems', 'shop')).toEqual([]);
  await expect.poll(() => json('volume', 'snapshots', 'shop/db')).toHaveLength(1);
});

test('setup --restore makes a new machine the server from the repository and the two secrets', async () => {
  // The machine is a folder. Its skep is this one, and is never asked to `install`.
  const machine = box.scratch('machine');
  writeFiles(box, {
    'skep/package.json': JSON.stringify({ release: { id: 'r', architecture: 'x64' } }),
    'machine/opt/skep/releases/r/bin/skep': `#!/bin/sh
      exec ${process.execPath} ${SKEP} "$@"`,
    'bin/ssh': `#!/bin/sh
      echo "$*" >>${machine}/commands; [ "$1" = -G ] && exit; echo --skep--
      case "$*" in
        *'id -u'*) echo 0;;
        *uname*) printf 'system=Linux\\nsystemd=yes\\narchitecture=x86_64\\nrelease=r\\n';;
        *'exec sh'*) sed 's,/var/lib/skep-server\\|/opt/skep,${machine}&,g' | sh;;
        *credentials*) cat ${server.adminFile};;
        *install*) touch ${machine}/installed;;
      esac`,
  });
  execFileSync('sh', ['-c', 'chmod +x bin/ssh machine/opt/skep/releases/r/bin/skep; tar czf r.tar.gz skep'], {
    cwd: box.folder,
  });
  const keyFile = join(server.dataDir, 'encryption.key');
  const args = ['setup', 'root@127.0.0.1', '--restore', '--archive', 'r.tar.gz', '--repository', repository];
  const env = { PATH: `${join(box.folder, 'bin')}:${process.env.PATH}`, SKEP_CREDENTIALS: '' };
  const setUp = (input) => box.skep([...args, '--encryption-key-file', keyFile], { env, input });

  expect((await setUp('a wrong one\n')).stderr).toContain('backup.password does not open the repository');
  expect(fs.existsSync(join(machine, 'installed'))).toBe(false);
  expect(await setUp(`${PASSWORD}\r\n`)).toMatchObject({ code: 0, stdout: expect.stringContaining('skep resume') });
  expect(fs.existsSync(join(machine, 'installed'))).toBe(true);
  expect(fs.readFileSync(join(machine, 'commands'), 'utf8')).not.toContain('$password');

  const restored = await secureServer(box, [], { name: 'machine/var/lib/skep-server' });
  const ask = (...words) => json(...words, '--credentials', restored.adminFile);
  expect(restored.admin().tls.ca).toBe(server.admin().tls.ca);
  expect(await ask('status', 'shop')).toMatchObject({ name: 'shop' });
  expect(await ask('problems')).toContainEqual(expect.objectContaining({ type: 'held' }));
});

// Last, since it leaves a second cluster's store in the repository.
test("a deployer gets none of the snapshots that another cluster took of its app's name", async () => {
  const other = sandbox();
  const second = await secureServer(other);
  await joinedCell(other, second, 'a');
  await useRepository(other, repository, PASSWORD);
  const db = { app: 'shop', service: 'db' };
  const { snapshots } = await second.call(listSnapshots, db);
  expect(snapshots).toMatchObject([{ kind: 'dump' }]);

  const [own, foreign] = await Promise.all(
    [server, second].map(async (one) => new ApiClient(await one.deployer('ci', { apps: ['shop'] }))),
  );
  expect((await own.call(listSnapshots, db)).snapshots).toEqual(snapshots);
  expect((await foreign.call(listSnapshots, db)).snapshots).toEqual([]);
  await expect(foreign.call(readDump, { ...db, snapshot: snapshots[0].id })).rejects.toMatchObject({ status: 404 });
});
