// A released server and today's on one PostgreSQL. The release keeps no log of changes, and a longer lease.
import { join } from 'node:path';
import { afterAll, expect, test } from 'vitest';
import { clientOf, healthOf, onPostgres } from '../failover/servers.js';
import { sandbox } from '../support/cluster.js';
import { query, sharedPostgres } from '../support/postgres.js';
import { released, WITH_BUILD } from './support/releases.js';

const postgres = sharedPostgres(afterAll);

test('a standby waits out a leader of 5446f6a, whose own standby then never leads', WITH_BUILD, async (context) => {
  const { program } = await released(context, '5446f6a');
  const box = sandbox();
  const { url, flags, server } = await onPostgres(box, await postgres(context));
  const oldServer = (name) =>
    box.daemon(['server', '--insecure', '--listen', '127.0.0.1:0', '--data-dir', join(box.folder, name), ...flags], {
      program,
    });
  const leader = await oldServer('a');
  const [oldStandby, standby] = [await oldServer('b'), await server('c')];
  await clientOf(leader).upsertDomain('unlogged', 0);
  // The standby counts from when it sees a renewal, which is after this.
  const beatOf = async () => (await query(url, 'SELECT beat FROM skep_lease'))[0].beat;
  const [sinceMs, beat] = [performance.now(), await beatOf()];
  await expect.poll(beatOf).not.toBe(beat);
  await leader.stop('SIGKILL');
  await expect.poll(() => healthOf(standby)).toBe(200);
  expect(performance.now() - sinceMs).toBeGreaterThan(3000);
  expect(await clientOf(standby).domains()).toEqual(['unlogged']);

  await standby.stop();
  await expect.poll(() => oldStandby.output.stderr).toContain('a newer skep wrote it');
  expect([await healthOf(oldStandby), await query(url, 'SELECT holder FROM skep_lease')]).toEqual([
    503,
    [{ holder: null }],
  ]);
});
