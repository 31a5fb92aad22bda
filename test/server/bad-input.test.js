import { buffer } from 'node:stream/consumers';
import fc from 'fast-check';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { decode, encode } from '../../src/model/messages.js';
import { anLrp, aTask, bbsAt, ROUTES, send } from '../support/bbs.js';
import { sandbox } from '../support/cluster.js';

const box = sandbox(afterAll);
let server, bbs;
beforeAll(async () => {
  server = await box.server('--no-placement', '--no-convergence');
  bbs = bbsAt(server.url);
});

const DESIRE = ROUTES.find(({ path }) => path === '/v1/desired_lrp/desire.r2');
const post = async (route, body, headers) =>
  decode(route.response, await buffer(await send(server.url, route, body, headers)));

function nested(number, bytes) {
  const length = [];
  for (let rest = bytes.length; length.length === 0 || rest > 0; rest >>>= 7)
    length.push((rest & 0x7f) | (rest > 0x7f ? 0x80 : 0));
  return Buffer.concat([Buffer.from([(number << 3) | 2, ...length]), bytes]);
}

test('any bytes on any route get an answer in the protocol, and change nothing', async () => {
  const calls = ROUTES.filter(({ request, response, path }) => request && response && !/converge|upsert/.test(path));
  const stream = await bbs.subscribe('/v1/events/lrp_instances.r1');
  await fc.assert(
    fc.asyncProperty(fc.constantFrom(...calls), fc.uint8Array({ maxLength: 40 }), async (route, bytes) => {
      const response = await send(server.url, route, bytes);
      expect([response.statusCode, response.headers['content-type']]).toEqual([200, 'application/x-protobuf']);
      expect(decode(route.response, await buffer(response)).error?.type).not.toBe(0);
    }),
    { seed: 3, numRuns: 1500 },
  );
  expect(stream).toHaveLength(0);
});

test('a damaged request is refused or stored whole, and the server goes on', async () => {
  const damage = fc.array(fc.tuple(fc.nat(), fc.nat(255)), { minLength: 1, maxLength: 3 });
  let n = 0;
  await fc.assert(
    fc.asyncProperty(damage, async (edits) => {
      const bytes = Buffer.from(encode('DesireLRPRequest', { desiredLrp: anLrp(`damaged-${n++}`, { ports: [8080] }) }));
      for (const [at, value] of edits) bytes[at % bytes.length] = value;
      expect((await post(DESIRE, bytes)).error?.type).not.toBe(0);
    }),
    { seed: 4, numRuns: 1000 },
  );
  for (const suffix of ['', '.r1', '.r2', '.r3'])
    expect((await bbs.ask(`/v1/desired_lrps/list${suffix}`)).error).toBeUndefined();
});

test.each([
  { path: '/v1/desired_lrp/update', request: { processGuid: 'x' }, want: /^InvalidRequest.*update/ },
  {
    path: '/v1/tasks/desire.r2',
    request: aTask('x', { action: { serialAction: { actions: [{}] } } }),
    want: /^InvalidRequest/,
  },
  { path: DESIRE.path, request: { desiredLrp: anLrp('x', { instances: 2 ** 31 - 1 }) }, want: /limit of 100000/ },
  {
    path: DESIRE.path,
    request: { desiredLrp: anLrp('x', { annotation: 'x'.repeat(16 * 2 ** 20) }) },
    want: /limit of 16 MiB/,
  },
])('$path refuses by name: $want', async ({ path, request, want }) => {
  expect((await bbs.ask(path, request)).error).toMatch(want);
  expect(await bbs.instances('x')).toEqual([]);
});

test('actions nested thousands deep are refused by name', async () => {
  let action = Buffer.alloc(0);
  for (let depth = 0; depth < 5000; depth++) action = nested(6, nested(1, action));
  expect((await post(DESIRE, nested(1, nested(7, action)))).error.message).toContain('64');
});

test('the largest LRP is created whole before the answer, and cannot grow', async () => {
  await bbs.call(DESIRE.path, { desiredLrp: anLrp('huge', { instances: 100_000 }) });
  const last = await bbs.call('/v1/actual_lrps/list', { processGuid: 'huge', index: 99_999 });
  expect(last.actualLrps).toHaveLength(1);
  expect(
    (await bbs.ask('/v1/desired_lrp/update', { processGuid: 'huge', update: { instances: 100_001 } })).error,
  ).toContain('limit');
  await bbs.call('/v1/desired_lrp/remove', { processGuid: 'huge' });
  expect(await bbs.instances('huge')).toEqual([]);
});

test('a subscriber that stops reading is ended cleanly, and another misses nothing', async () => {
  const [stalled, healthy] = await Promise.all([1, 2].map(() => bbs.subscribe('/v1/events/tasks.r1')));
  stalled.response.pause();
  const environmentVariables = [{ name: 'BALLAST', value: 'x'.repeat(2 ** 20) }];
  for (let n = 1; n <= 45; n++) {
    await bbs.call('/v1/tasks/desire.r2', aTask(`big-${n}`, { environmentVariables }));
    await expect.poll(() => healthy.length, { interval: 5 }).toBe(n);
  }
  stalled.response.resume();
  await expect.poll(() => stalled.ended).toBe('cleanly');
  expect([stalled.length < 45, healthy.ended]).toEqual([true, undefined]);
});

test.each([{ host: 'evil.example' }, { origin: 'http://evil.example' }])(
  'a web page cannot post to it: %o',
  async (headers) => {
    const response = await send(
      server.url,
      DESIRE,
      encode('DesireLRPRequest', { desiredLrp: anLrp('from-a-page') }),
      headers,
    );
    expect([response.resume().statusCode, await bbs.instances('from-a-page')]).toEqual([403, []]);
  },
);

test('an offer to switch protocols, as curl --http2 and Java make, is ignored on an ordinary route', async () => {
  const offer = { connection: 'Upgrade, HTTP2-Settings', upgrade: 'h2c', 'http2-settings': '' };
  const body = encode('DesireLRPRequest', { desiredLrp: anLrp('offered', { instances: 0 }) });
  expect((await post(DESIRE, body, offer)).error).toBeUndefined();
  expect((await post(DESIRE, body, offer)).error.message).toMatch(/already exists/);
  expect((await send(server.url, { method: 'GET', path: '/healthz' }, '', offer)).resume().statusCode).toBe(200);
});
