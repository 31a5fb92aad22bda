import { existsSync, readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, expect, test } from 'vitest';
import { filesHolding } from '../store/stores.js';
import { anLrp } from '../support/bbs.js';
import { sandbox } from '../support/cluster.js';
import { keyLine, sharedPostgres, writeKeyFile } from '../support/postgres.js';
import { clientOf, healthOf, onPostgres, writeLoad } from './servers.js';

const postgres = sharedPostgres(afterAll);
const env = [{ name: 'PASSWORD', value: 'hunter2-hunter2' }];
const failure = (pattern, code = 1) => ({ code, stderr: expect.stringMatching(pattern) });

test('a backup carries a cluster from SQLite to PostgreSQL, with no environment value in any file', async (context) => {
  const box = sandbox();
  const database = await postgres(context);
  const old = await box.server();
  await clientOf(old).desireLrp(anLrp('web', { environmentVariables: env }));
  const before = await clientOf(old).desiredLrps();
  expect(await box.skep(['backup', 'file', '--server', old.url])).toMatchObject({
    code: 0,
    stdout: expect.stringMatching(/Saved/),
  });
  expect(statSync(join(box.folder, 'file')).mode & 0o777).toBe(0o600);

  const flags = ['--database', await database.database(), '--encryption-key-file', join(old.dataDir, 'encryption.key')];
  expect(await box.skep(['restore', 'file', ...flags])).toMatchObject({
    code: 0,
    stdout: expect.stringMatching(/skep resume/),
  });
  const moved = await box.server(...flags, '--data-dir', join(box.folder, 'moved'));
  expect(await clientOf(moved).desiredLrps()).toEqual(before);
  expect(before).toMatchObject([{ environmentVariables: env }]);
  expect(await box.skep(['restore', 'file', ...flags])).toMatchObject(failure(/Stop every server first/));
  expect([box.folder, database.folder].flatMap((folder) => filesHolding(folder, env[0].value))).toEqual([]);
  expect(old.output.stderr + moved.output.stderr).not.toContain(env[0].value);
});

test('restore refuses a live server, a bad file or a wrong key, and changes nothing', async () => {
  const box = sandbox();
  let server = await box.server();
  await clientOf(server).upsertDomain('backed-up', 0);
  await box.skep(['backup', 'good', '--server', server.url]);
  await clientOf(server).upsertDomain('later', 0);
  const restore = (file, ...flags) => box.skep(['restore', file, '--data-dir', server.dataDir, ...flags]);
  expect(await restore('good')).toMatchObject(failure(/another skep is using it. Stop it first/));
  await server.stop();

  const good = readFileSync(join(box.folder, 'good'));
  writeFileSync(join(box.folder, 'short'), good.subarray(0, -40));
  writeFileSync(join(box.folder, 'newer'), good.with('skep backup '.length, '7'.charCodeAt(0)));
  const before = readFileSync(join(server.dataDir, 'skep.db'));
  expect(await restore('short')).toMatchObject(failure(/cut short/));
  expect(await restore('newer')).toMatchObject(failure(/a newer skep wrote it \(format 7/));
  expect(await restore('absent')).toMatchObject(failure(/no such file/));
  const wrongKey = ['--encryption-key-file', writeKeyFile(box.folder)];
  expect(await restore('good', ...wrongKey)).toMatchObject(failure(/the backup needs the encryption key/));
  expect(await restore('good', '--data-dir', 'fresh')).toMatchObject(failure(/Copy its key file to/));
  expect(readFileSync(join(server.dataDir, 'skep.db')).equals(before)).toBe(true);
  expect(existsSync(join(box.folder, 'fresh'))).toBe(false);

  expect(await restore('good', '--yes')).toMatchObject({ code: 0 });
  server = await server.restart();
  expect(await clientOf(server).domains()).toEqual(['backed-up']);
});

test('a backup that fails leaves no file, and holds up no later one', async () => {
  const box = sandbox();
  const server = await box.server();
  const backUp = (path) => box.skep(['backup', path, '--server', server.url]);
  for (let round = 0; round < 3; round++) expect(await backUp('absent/file')).toMatchObject(failure(/no such file/));
  expect(await backUp('file')).toMatchObject({ code: 0 });
  expect(readdirSync(box.folder).toSorted()).toEqual(['file', 'server']);
});

test('key rotate makes a new key under load, after which the old one can go', async () => {
  const box = sandbox();
  const server = await box.server();
  const load = writeLoad(server);
  await expect.poll(() => load.acknowledged.length).toBeGreaterThan(300);
  const path = join(server.dataDir, 'encryption.key');
  const oldLine = readFileSync(path, 'utf8');
  expect(await box.skep(['key', 'rotate', '--server', server.url])).toMatchObject({
    code: 0,
    stdout: expect.stringMatching(/renew your/),
  });
  await server.stop('SIGKILL');
  const lines = readFileSync(path, 'utf8');
  expect(lines.endsWith(`\n${oldLine}`)).toBe(true);
  writeFileSync(path, lines.replace(oldLine, ''));
  await server.restart();
  expect(await load.lost()).toEqual([]);
});

test('a standby takes over after a rotation, with neither server restarted', async (context) => {
  const box = sandbox();
  const cluster = await onPostgres(box, await postgres(context));
  const [leader, standby] = [await cluster.server('a'), await cluster.server('b')];
  await clientOf(leader).upsertDomain('kept', 0);
  const rotate = () => box.skep(['key', 'rotate', '--server', `${standby.url},${leader.url}`]);
  expect(await rotate()).toMatchObject({ code: 0, stdout: expect.stringMatching(/To change keys/) });
  const [oldLine, newLine] = [readFileSync(cluster.flags.at(-1), 'utf8'), keyLine('two')];
  writeKeyFile(box.folder, newLine);
  expect(await rotate()).toMatchObject(failure(/needs the encryption key "one"/));
  writeKeyFile(box.folder, newLine + oldLine);
  expect(await rotate()).toMatchObject({ code: 0, stdout: expect.stringMatching(/with the key "two"/) });
  writeKeyFile(box.folder, newLine);
  await leader.stop();
  await expect.poll(() => healthOf(standby)).toBe(200);
  expect(await clientOf(standby).domains()).toEqual(['kept']);
});

test('a bad --database is refused without repeating its password', async (context) => {
  const box = sandbox();
  const { url, flags } = await onPostgres(box, await postgres(context));
  const start = (...more) => box.skep(['server', '--insecure', '--listen', '127.0.0.1:0', ...more]);
  expect(await start('--database', url)).toMatchObject(failure(/needs --encryption-key-file/, 2));
  expect(await start('--database', 'skep.db')).toMatchObject(failure(/takes a URL such as/, 2));
  const absent = await start(...flags.slice(2), '--database', `${url.replace('@', ':hunter2@')}_absent`);
  expect(absent).toMatchObject(failure(/^skep: cannot open postgres:\/\/127.*_absent" does not exist\n$/));
  expect(absent.stderr).not.toContain('hunter2');
});
