import { afterAll, expect, test } from 'vitest';
import { listCells } from '../../src/api/cells.js';
import { listCredentials, revokeCredentials } from '../../src/api/identity.js';
import { ApiClient } from '../../src/client/api-client.js';
import { sandbox } from '../support/cluster.js';
import { sharedPostgres, writeKeyFile } from '../support/postgres.js';
import { cellArgs, secureServer, statusOf } from '../support/secure-cluster.js';

const postgres = sharedPostgres(afterAll);

test('servers on one database share their CA, their cells and their revocations', async (context) => {
  const database = await (await postgres(context)).database();
  const box = sandbox();
  const flags = ['--database', database, '--encryption-key-file', writeKeyFile(box.folder)];
  const leader = await secureServer(box, flags);
  const standby = await secureServer(box, flags, { name: 'standby' });
  expect(standby.output.stdout).toMatch(/^ready https:\S+ \(standby\)/);
  expect(await statusOf(standby.admin())).toBe(503);

  const urls = [standby.url, leader.url];
  const client = new ApiClient({ ...standby.admin(), urls });
  await box.daemon(cellArgs(box, 'a', '--server', urls.join(), '--join-token', await leader.token()));
  const revoked = await leader.identity('reader', 'ann');
  await client.call(revokeCredentials, { role: 'reader', name: 'ann' });
  const { credentials } = await client.call(listCredentials, {});
  expect(credentials.filter(({ name }) => name.startsWith('server-'))).toHaveLength(2);

  // A frozen server still accepts connections.
  leader.child.kill('SIGSTOP');
  await expect.poll(() => standby.call(listCells)).toMatchObject({ cells: [{ id: 'a', status: 'ready' }] });
  expect(await statusOf({ ...revoked, urls })).toBe(401);
  const frozenFirst = ['--server', urls.toReversed().join(), '--credentials', standby.adminFile];
  expect(await box.skep(['token', 'create', ...frozenFirst])).toMatchObject({ code: 0 });
});
