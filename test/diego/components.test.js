// Diego's rep and auctioneer, played back from recordings: skep must answer them, and call them, as it was done then.
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import http from 'node:http';
import https from 'node:https';
import { join } from 'node:path';
import { buffer, text } from 'node:stream/consumers';
import { isDeepStrictEqual } from 'node:util';
import { expect, onTestFinished, test } from 'vitest';
import { listProblems } from '../../src/api/problems.js';
import { BbsClient } from '../../src/client/index.js';
import { decode, encode, routes } from '../recorded/tools/lib/bbs-codec.mjs';
import { anLrp, aTask, bbsAt, send } from '../support/bbs.js';
import { ROOT, sandbox } from '../support/cluster.js';
import { scriptedCell, secureServer } from '../support/secure-cluster.js';
import { DONE, LOCKET, locketOf } from './support.js';

/** Stands for the auctioneer and every rep, and keeps the calls that it takes. */
async function components(server = http.createServer(), statusOf = () => 202) {
  const calls = [];
  server.on('request', async (request, response) => {
    const body = await text(request);
    const call = { method: request.method, path: request.url, body: body ? JSON.parse(body) : undefined };
    calls.push(call);
    const status = statusOf(call);
    if (status) response.writeHead(status).end();
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close().closeAllConnections());
  return { calls, url: `${server instanceof https.Server ? 'https' : 'http'}://127.0.0.1:${server.address().port}` };
}

/** What a server picks by itself, and how often it has written a record, differ from run to run. */
const VOLATILE = new Set(['since', 'created_at', 'updated_at', 'first_completed_at', 'modification_tag']);

function comparable(response) {
  const sorted = (list) => list.toSorted((a, b) => (JSON.stringify(a) < JSON.stringify(b) ? -1 : 1));
  const stable = JSON.stringify(response, (key, value) => (VOLATILE.has(key) ? undefined : value));
  return JSON.parse(stable, (_key, value) => (Array.isArray(value) ? sorted(value) : value));
}

/** Go writes an empty list as `null` or `[]`, and reads both alike. */
const withLists = (body) =>
  body &&
  JSON.parse(JSON.stringify(body), (key, value) =>
    /^(PlacementTags|VolumeDrivers)$/.test(key) ? (value ?? []) : value,
  );

test.each(['with-bbs', 'with-skep'])('the conversation %s goes the same way', async (name) => {
  const { calls, url } = await components();
  const recording = readFileSync(join(ROOT, `test/recorded/diego/${name}.json`), 'utf8');
  const entries = JSON.parse(recording.replace(/https:\/\/(cell-\w)\.cell\.service\.cf\.internal:\d+/g, `${url}/$1`));
  const server = await sandbox().server(...LOCKET, '--auctioneer-url', url);
  const locket = await locketOf(server);
  const recordedCalls = [];

  for (const [at, entry] of entries.entries()) {
    const where = `entry ${at}: ${entry.note ?? entry.path ?? entry.locket}`;
    if (entry.locket) {
      // Renewals are left out of the recording.
      expect(await locket.call(entry.locket, { ...entry.request, ttl: 600 }), where).toEqual(DONE);
    } else if (entry.to) {
      const { to, method, path, body } = entry;
      const call = { method, path: to === 'auctioneer' ? path : `/${to}${path}`, body: withLists(body) };
      recordedCalls.push(call);
      const timesIn = (list) => list.filter((other) => isDeepStrictEqual(other, call)).length;
      const message = `${where} ${JSON.stringify(call)}`;
      await expect.poll(() => timesIn(calls), { message }).toBeGreaterThanOrEqual(timesIn(recordedCalls));
    } else {
      const route = routes.get(entry.path);
      const body = route.request ? encode(route.request, entry.request) : Buffer.alloc(0);
      const response = decode(route.response, await buffer(await send(server.url, route, body)));
      expect(comparable(response), where).toEqual(comparable(entry.response));
    }
  }
  expect(recordedCalls).toEqual(expect.arrayContaining(calls));
});

test('the server shows a certificate of its CA, and tries again until the auctioneer takes the work', async () => {
  const box = sandbox();
  let status = 503;
  const tls = https.createServer({ requestCert: true });
  const { calls, url } = await components(tls, () => status);
  const server = await secureServer(box, [...LOCKET, '--auctioneer-url', url]);
  const bbs = new BbsClient(server.admin());
  onTestFinished(() => bbs.close());
  const faults = async () =>
    (await server.call(listProblems)).problems
      .filter(({ type }) => type === 'auctioneer-unreachable')
      .map(({ cause }) => cause);

  await bbs.desireTask(aTask('job'));
  await expect.poll(faults).toEqual([expect.stringContaining(url)]);
  const folder = join(box.folder, 'pem');
  await box.skep(['credentials', 'create', 'diego', '--role', 'admin', '--pem', folder, '--serves', '127.0.0.1']);
  const [ca, cert, key] = ['ca', 'cert', 'key'].map((name) => readFileSync(join(folder, `${name}.pem`)));
  tls.setSecureContext({ ca, cert, key });
  await expect.poll(faults).toEqual([`${url}: status 503`]);
  status = 202;
  await expect.poll(faults).toEqual([]);
  expect(calls.at(-1)).toMatchObject({ path: '/v1/tasks', body: [{ TaskGuid: 'job' }] });

  const locket = await locketOf(server, { ca, cert, key });
  const value = JSON.stringify({ cell_id: 'taken', rep_url: url });
  expect(await locket.call('Lock', { key: 'taken', owner: 'rep', value, type_code: 2, ttl: 600 })).toEqual(DONE);
  const stop = new AbortController();
  onTestFinished(() => stop.abort());
  const { received } = scriptedCell(server.admin(), 'taken', stop.signal);
  await expect.poll(() => received[0]?.reason).toContain("one of Diego's cells has the id taken");
});

test('a call that a rep leaves unanswered holds up no other, and an older rep gets its update at the older path', async () => {
  const { calls, url } = await components(undefined, ({ path }) => {
    if (path.startsWith('/v2/lrps/stuck/')) return undefined;
    return path.startsWith('/v2/') ? 404 : 202;
  });
  const server = await sandbox().server(...LOCKET);
  const [bbs, locket] = [bbsAt(server.url), await locketOf(server)];
  const value = JSON.stringify({ cell_id: 'old', rep_address: url });
  await locket.call('Lock', { key: 'old', owner: 'rep', value, type_code: 2, ttl: 600 });
  for (const processGuid of ['stuck', 'web']) {
    await bbs.call('/v1/desired_lrp/desire.r2', { desiredLrp: anLrp(processGuid) });
    await bbs.call('/v1/actual_lrps/start.r1', {
      actualLrpKey: { processGuid, index: 0, domain: 'test' },
      actualLrpInstanceKey: { instanceGuid: 'a/b', cellId: 'old' },
      actualLrpNetInfo: { address: '127.0.0.1' },
    });
  }
  await expect.poll(() => calls.map(({ path }) => path)).toContain('/v1/lrps/web/instances/a%2Fb');
  expect((await fetch(`${server.url}/rep/old/state`)).status).toBe(404);
});
