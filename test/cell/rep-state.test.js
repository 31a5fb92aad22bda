import { readFileSync } from 'node:fs';
import { userInfo } from 'node:os';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { decode } from '../../src/model/messages.js';
import { ROOT, sandbox } from '../support/cluster.js';
import { joinedCell, secureServer, send, statusOf } from '../support/secure-cluster.js';

const RECORDED = readFileSync(join(ROOT, 'test/recorded/diego/cfdot-cell-state.json'), 'utf8');
const AS_DIEGO = { maxVersion: 'TLSv1.2', ciphers: 'ECDHE-RSA-AES256-GCM-SHA384', servername: undefined };

// cfdot prints what it has decoded into the rep's own type, so a key that it does not know would be missing there.
test("a cell's presence leads to its state, as cfdot printed it", async () => {
  const box = sandbox();
  const server = await secureServer(box);
  // The recording ran as root.
  const recorded = RECORDED.replaceAll(JSON.parse(RECORDED).url, server.url).replaceAll(
    '"root"',
    `"${userInfo().username}"`,
  );
  const { cellFlags, lrp, task, printed } = JSON.parse(recorded);
  await joinedCell(box, server, 'c1', ...cellFlags);
  expect(await box.skep(['lrp', 'create', JSON.stringify(lrp)])).toMatchObject({ code: 0 });
  expect(await box.skep(['task', 'create', JSON.stringify(task)])).toMatchObject({ code: 0 });

  const reader = await server.identity('reader');
  const { body } = await send(reader, 'POST', '/v1/cells/list.r1', AS_DIEGO);
  const [{ repUrl, repAddress }] = decode('CellsResponse', body).cells;
  expect([repUrl, repAddress]).toEqual([printed.cell.rep_url, printed.cell.rep_address]);

  const state = async () => JSON.parse((await send(reader, 'GET', `${new URL(repUrl).pathname}/state`, AS_DIEGO)).body);
  const want = printed['cell-state'];
  await expect.poll(state).toEqual({ ...want, LRPs: [{ ...want.LRPs[0], instance_guid: expect.any(String) }] });

  await box.skep(['drain', 'c1', '--detach', '--yes']);
  expect((await state()).Evacuating).toBe(true);
  expect(await statusOf(reader, 'GET', '/rep/other/state')).toBe(404);
});
