// Node's own HTTP server is the judge: whatever a client sends, it must not be able to tell the two apart.
import { once } from 'node:events';
import http from 'node:http';
import net from 'node:net';
import { setImmediate as nextTurn } from 'node:timers/promises';
import fc from 'fast-check';
import { afterAll, beforeAll, expect, onTestFinished, test, vi } from 'vitest';
import { readBody } from '../../src/server/http/body.js';
import { serveSimpleRequests } from '../../src/server/http/simple/connections.js';
import { sendJson, write } from '../../src/server/http/write.js';

const PAGE = 'x'.repeat(100_000);

async function answer(request, response) {
  const { method, url, headers } = request;
  const body = await readBody(request).catch(() => undefined);
  if (!body) return;
  if (url !== '/list') return sendJson(response, 200, { method, url, headers, body: `é${body.toString('latin1')}` });
  response.writeHead(200, { 'Content-Type': 'text/plain' });
  for (let page = 0; page < Number(body.toString()); page++) if (!(await write(response, PAGE, 'latin1'))) return;
  response.end('\xff', 'latin1');
}

async function start({ simple }) {
  const server = http.createServer({ keepAliveTimeout: 120_000 }, answer);
  const counts = { served: 0, closed: 0 };
  const serve = (request, response) => {
    counts.served++;
    answer(
      request,
      response.on('close', () => counts.closed++),
    );
  };
  const connections = simple && serveSimpleRequests(server, { isSimpleRoute: (path) => path !== '/other', serve });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return { server, counts, connections };
}

async function connect({ server }) {
  const socket = net.connect(server.address().port, '127.0.0.1').setNoDelay().setEncoding('latin1');
  await once(socket, 'connect');
  let text = '';
  socket.on('data', (piece) => (text += piece)).on('error', () => {});
  const closed = new Promise((resolve) => socket.on('close', resolve));
  return { socket, heard: closed.then(() => text.replace(/^Date: .* GMT/gm, 'Date')) };
}

const post = (path, body = '', lines = '') =>
  `POST ${path} HTTP/1.1\r\nHost: a\r\n${lines}Content-Length: ${body.length}\r\n\r\n${body}`;
const LAST = post('/last', '', 'Connection: close\r\n');

let ours, nodes;
beforeAll(async () => ([ours, nodes] = [await start({ simple: true }), await start({ simple: false })]));
afterAll(() => [ours, nodes].forEach(({ server }) => server.close()));

async function converse(target, pieces) {
  const { socket, heard } = await connect(target);
  for (const piece of pieces) {
    socket.write(piece, 'latin1');
    await nextTurn();
  }
  return heard;
}

test.each([
  ['as Go sends it', post('/a', 'b', 'User-Agent: Go-http-client/1.1\r\nAccept-Encoding: gzip\r\n'), 1],
  ['as Node sends it', post('/a', 'b', 'Connection: keep-alive\r\n'), 1],
  ['a body that looks like a request', post('/a', post('/hidden')), 1],
  ['a long answer', post('/list', '20'), 1],
  ['another route', post('/other', 'b'), 0],
  ['a query', post('/a?b', 'b'), 0],
  ['a large body', post('/a', 'b'.repeat(300_000)), 0],
  ['large headers', post('/a', '', `X: ${'x'.repeat(20_000)}\r\n`), 0],
  ['chunks', 'POST /a HTTP/1.1\r\nHost: a\r\nTransfer-Encoding: chunked\r\n\r\n1\r\nb\r\n0\r\n\r\n', 0],
  ['chunks and a length', post('/a', '0\r\n\r\n', 'Transfer-Encoding: chunked\r\n'), 0],
  ['two lengths', post('/a', 'b', 'content-length: 0\r\n'), 0],
  ['a signed length', 'POST /a HTTP/1.1\r\nHost: a\r\nContent-Length: +1\r\n\r\nb', 0],
  ['no length', 'POST /a HTTP/1.1\r\nHost: a\r\n\r\n', 0],
  ['no host', 'POST /a HTTP/1.1\r\nContent-Length: 0\r\n\r\n', 0],
  ['two origins', post('/a', '', 'Origin: a\r\nOrigin: b\r\n'), 0],
  ['a space before a colon', post('/a', '', 'Transfer-Encoding : chunked\r\n'), 0],
  ['a folded line', post('/a', '', 'X: a\r\n b\r\n'), 0],
  ['a bare line feed', post('/a', '', 'X: a\nY: b\r\n'), 0],
  ['padding', post('/a', '', 'X: a \r\n'), 0],
  ['an expectation', post('/a', 'b', 'Expect: 100-continue\r\n'), 0],
  ['an offer to upgrade', post('/a', '', 'Upgrade: h2c\r\n'), 0],
  ['HTTP/1.0', post('/a').replace('1.1', '1.0'), 0],
  ['no HTTP', '\x16\x03\x01\x00', 0],
])('%s is answered as Node answers it', async (_name, request, served) => {
  const before = ours.counts.served;
  expect(await converse(ours, [request + LAST])).toBe(await converse(nodes, [request + LAST]));
  expect(ours.counts.served - before).toBe(served);
});

test('so is any run of requests, however it is cut into pieces', async () => {
  const body = fc.oneof(fc.string({ unit: 'binary-ascii' }), fc.constant(PAGE));
  const request = fc.oneof(
    { weight: 4, arbitrary: body.map((text) => post('/a', text)) },
    body.map((text) => post('/other', text)),
    fc.constant(post('/list', '3')),
  );
  await fc.assert(
    fc.asyncProperty(fc.array(request, { maxLength: 6 }), fc.array(fc.nat()), async (requests, places) => {
      const text = requests.join('') + LAST;
      const cuts = places.map((place) => place % text.length).sort((a, b) => a - b);
      const pieces = [0, ...cuts].map((from, at) => text.slice(from, cuts[at]));
      expect((await converse(ours, pieces)) === (await converse(nodes, [text]))).toBe(true);
    }),
    { numRuns: 60 },
  );
});

test('a client that asks and never reads is served no further, and its response closes when it goes', async () => {
  const own = await start({ simple: true });
  onTestFinished(() => void own.server.close());
  const accepted = once(own.server, 'connection');
  const { socket } = await connect(own);
  socket.pause().write(post('/a', PAGE).repeat(500));
  const [farEnd] = await accepted;
  await vi.waitUntil(() => farEnd.writableLength > 0 && farEnd.isPaused(), { timeout: 20_000 });
  expect(farEnd.writableLength + farEnd.readableLength).toBeLessThan(4 * PAGE.length);
  socket.destroy();
  await vi.waitUntil(() => farEnd.destroyed && own.counts.closed === own.counts.served, { timeout: 20_000 });
  expect(own.counts.served).toBeLessThan(500);
});

test('a connection that stays quiet is closed, and a slow body is left to Node and its limits', async () => {
  vi.useFakeTimers({ toFake: ['setInterval'] });
  onTestFinished(() => void vi.useRealTimers());
  const own = await start({ simple: true });
  onTestFinished(() => void own.server.close());
  const farEnds = [];
  own.server.on('connection', (socket) => farEnds.push(socket));
  const [quiet, slow] = [await connect(own), await connect(own)];
  slow.socket.write(post('/a', 'ab').slice(0, -1));
  while (!farEnds[1]?.bytesRead) await nextTurn();
  vi.advanceTimersByTime(140_000);
  slow.socket.write(`b${LAST}`);
  expect([await quiet.heard, await slow.heard, own.counts.served]).toEqual(['', expect.stringContaining('ab"}'), 0]);
});

test('a server that stops closes its idle connections, and lets a call that is under way finish', async () => {
  const own = await start({ simple: true });
  const [idle, busy] = [await connect(own), await connect(own)];
  busy.socket.pause().write(post('/list', '200'));
  await vi.waitUntil(() => own.counts.served === 1, { timeout: 20_000 });
  const sweep = setInterval(() => own.connections.closeIdle(), 5);
  own.server.close(() => clearInterval(sweep));
  expect(await idle.heard).toBe('');
  busy.socket.resume();
  expect((await busy.heard).slice(-8)).toBe('\xff\r\n0\r\n\r\n');
});
