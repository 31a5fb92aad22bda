// A server whose disk is small, or full.
import { createHash, randomBytes } from 'node:crypto';
import { copyFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { Readable } from 'node:stream';
import { DatabaseSync } from '@photostructure/sqlite';
import { expect, test } from 'vitest';
import { uploadArtifact } from '../../src/api/artifacts.js';
import { ApiClient } from '../../src/client/api-client.js';
import { apply, writeFiles } from '../apps/support.js';
import { sandbox } from '../support/cluster.js';
import { MIB, smallDisk } from './support.js';

async function smallServer(context, { type, secure } = {}) {
  const box = sandbox();
  const disk = await smallDisk(context, box, 'disk', { mebibytes: 40, type });
  const args = ['server', '--listen', '127.0.0.1:0', '--data-dir', join(disk.folder, 'server')];
  async function start() {
    const server = await box.daemon(secure ? args : [...args, '--insecure'], { via: disk.via });
    box.env.SKEP_CREDENTIALS = join(disk.path, 'server/admin.json');
    return server;
  }
  return { box, disk, start, server: await start() };
}

const idle = (source) => ({ services: { web: { source, command: 'serve', instances: 0 } } });

test('a source that does not fit is refused, and one that is dropped gives its room back', async (context) => {
  const { box, disk } = await smallServer(context);
  writeFiles(box, { 'huge/file': randomBytes(50 * MIB), 'large/file': randomBytes(25 * MIB) });
  const refused = await apply(box, idle('huge'));
  expect([refused.code, refused.stderr]).toEqual([1, expect.stringMatching(/no room for this source: it needs 50MB/)]);
  const before = disk.freeBytes();

  expect((await apply(box, idle('large'))).code).toBe(0);
  expect(disk.freeBytes()).toBeGreaterThan(before - 28 * MIB);
  await box.skep(['remove', 'shop', '--yes']);
  await expect.poll(disk.freeBytes).toBeGreaterThan(before - MIB);
});

test.for(['this release', 'the first release'])(
  'an upload of unknown size stops at the reserve, and a database of %s gives the room back',
  async (release, context) => {
    const { box, disk, start, server: first } = await smallServer(context);
    await first.stop();
    if (release === 'the first release') {
      const copy = join(box.folder, 'copy.db');
      const stored = join(disk.path, 'server/skep.db');
      copyFileSync(stored, copy);
      const database = new DatabaseSync(copy);
      database.exec('PRAGMA auto_vacuum = NONE; VACUUM');
      database.close();
      copyFileSync(copy, stored);
    }
    const server = await start();
    await apply(box, idle(undefined));
    const before = disk.freeBytes();
    const bytes = randomBytes(50 * MIB);
    const sha256 = createHash('sha256').update(bytes).digest('hex');
    const upload = new ApiClient({ urls: [server.url] }).call(
      uploadArtifact,
      { sha256 },
      { body: () => Readable.from([bytes]) },
    );
    await expect(upload).rejects.toMatchObject({
      status: 507,
      message: expect.stringContaining('4MB kept in reserve'),
    });
    await expect.poll(disk.freeBytes).toBeGreaterThan(before - MIB);
    expect(server.output.stderr).not.toContain('not serving');
  },
);

test.for(['tmpfs', 'ext4'])('a server works on a full %s, and starts on one', async (type, context) => {
  const { box, disk, server, start } = await smallServer(context, { type, secure: true });
  const change = (value) => apply(box, { env: { VALUE: value }, ...idle(undefined) });
  expect((await change('first')).code).toBe(0);
  disk.fill();
  expect((await change('second')).code).toBe(0);
  await server.stop();
  disk.fill();
  const again = await start();
  // Whatever filled the disk goes on taking all that is freed.
  disk.fill();
  expect((await change('third')).code).toBe(0);
  expect(JSON.parse((await box.skep(['history', 'shop', '--json'])).stdout)).toHaveLength(3);
  expect(server.output.stderr + again.output.stderr).not.toContain('not serving');
});

test('with even its reserve gone, a server starts, says why it cannot work, and recovers', async (context) => {
  const { box, disk, server, start } = await smallServer(context);
  await server.stop();
  rmSync(join(disk.path, 'server/skep.db-reserve'));
  disk.fill();
  await start();
  await expect.poll(async () => (await apply(box, idle(undefined))).stderr).toContain('disk is full');
  disk.empty();
  await expect.poll(async () => (await apply(box, idle(undefined))).code).toBe(0);
});
