import { once } from 'node:events';
import { expect, test } from 'vitest';
import { answering, connection, httpBackend, httpRoute, proxyRig, rawBackend, request } from './support.js';

const GET = 'GET / HTTP/1.1\r\nHost: app.test\r\n';
const POST = 'POST / HTTP/1.1\r\nHost: app.test\r\nContent-Length: 1000000000\r\n\r\n';
const MEGABYTE = Buffer.alloc(1 << 20);

/** Writes as fast as the stream takes it. */
function flood(stream) {
  const progress = { megabytes: 0 };
  const more = () => {
    do progress.megabytes++;
    while (stream.write(MEGABYTE));
  };
  stream.on('drain', more);
  more();
  return progress;
}

test.each([
  ['says nothing', '', { headMs: 200 }, /^$/],
  ['never ends its headers', GET, { headMs: 200 }, /408 .*headers did not arrive/s],
  ['never ends its body', `${POST}a`, { clientSilenceMs: 200 }, /408 .*nothing came from the client/s],
  [
    'waits for a silent instance',
    `${GET}Connection: close\r\n\r\n`,
    { backendSilenceMs: 200 },
    /504 .*did not answer/s,
  ],
  ['sends no further request', 'GET / HTTP/1.1\r\nHost: no\r\n\r\n', { keepAliveMs: 200 }, /404/],
])('a client that %s is let go', async (_name, text, limits, want) => {
  const { port, app, stats } = await proxyRig(limits);
  app(await rawBackend(() => {}));
  expect(await connection(port, text).closed).toMatch(want);
  await expect.poll(() => stats.openConnections).toBe(0);
});

test('a client that does not read holds back its instance, and is then cut off', async () => {
  const { port, app } = await proxyRig({ clientSilenceMs: 1000 });
  let sent, closed;
  app(
    await httpBackend((_request, response) => ((sent = flood(response)), response.on('close', () => (closed = true)))),
  );
  connection(port, `${GET}\r\n`).socket.pause();
  await expect.poll(() => closed).toBe(true);
  expect(sent.megabytes).toBeLessThan(64);
});

test('an instance that does not read holds back its client', async () => {
  const { port, app, stats } = await proxyRig({ backendSilenceMs: 1000 });
  app(await rawBackend((socket) => socket.pause()));
  const client = connection(port, POST);
  const sent = flood(client.socket);
  await once(client.socket, 'data');
  expect(client.text).toMatch('504');
  expect(sent.megabytes).toBeLessThan(64);
  expect(stats.requests.get(504)).toBe(1);
});

test('a client that leaves ends its request at the instance', async () => {
  const { port, app, stats } = await proxyRig();
  let held;
  app(await httpBackend(({ socket }) => (held = socket)));
  const client = connection(port, `${GET}\r\n`);
  await expect.poll(() => held).toBeDefined();
  client.socket.destroy();
  await expect.poll(() => held.destroyed).toBe(true);
  expect(stats.requests.get(499)).toBe(1);
});

test.each([
  ['slow headers', GET],
  ['slow bodies', POST],
  ['requests to a hung instance', `${GET}\r\n`],
])('a router full of %s goes on serving other routes', async (_name, text) => {
  const { port, app, route, stats } = await proxyRig({ connections: 20 });
  app(await rawBackend(() => {}));
  route('well', [httpRoute('well.test')], await answering('well'));
  for (let count = 0; count < 60; count++) connection(port, text);
  await expect.poll(() => stats.evictions).toBe(40);
  expect((await request(port, { host: 'well.test' })).text).toBe('well');
  expect(stats.openConnections).toBeLessThanOrEqual(20);
});

test('stopping lets a request finish', async () => {
  const { port, app, proxy } = await proxyRig({ shutdownMs: 60_000 });
  let held;
  app(await httpBackend((_request, response) => (held = response)));
  const client = connection(port, `${GET}\r\n`);
  await expect.poll(() => held).toBeDefined();
  const stopped = proxy.stop();
  held.end('done');
  await stopped;
  expect(await client.closed).toMatch(/200 OK.*Connection: close.*done$/s);
});

test('a full router lets a silent connection go before an older upload that flows', async () => {
  const { port, app, stats } = await proxyRig({ connections: 4 });
  let received = 0;
  app(await httpBackend((incoming) => incoming.on('data', ({ length }) => (received += length))));
  const uploads = [1, 2, 3].map(() => connection(port, POST));
  await expect.poll(() => stats.openConnections).toBe(3);
  const silent = connection(port);
  await expect.poll(() => stats.openConnections).toBe(4);
  for (const { socket } of uploads) socket.write('a');
  await expect.poll(() => received).toBe(3);
  connection(port);
  await silent.closed;
  for (const { socket } of uploads) socket.write('b');
  await expect.poll(() => received).toBe(6);
});

test('a stop waits for a download that is under way, but not for a stream of events', async () => {
  const { port, app, proxy } = await proxyRig({ shutdownMs: 0, finishMs: 600_000 });
  const held = {};
  app(
    await httpBackend(({ url }, response) => {
      held[url] = response.writeHead(200, { 'content-type': url === '/events' ? 'text/event-stream' : 'text/plain' });
      response.write('begun ');
    }),
  );
  const [events, download] = ['events', 'file'].map((path) =>
    connection(port, `GET /${path} HTTP/1.1\r\nHost: app.test\r\n\r\n`),
  );
  await expect
    .poll(() => [events.text, download.text])
    .toEqual([expect.stringMatching('begun'), expect.stringMatching('begun')]);
  const stopped = proxy.windDown().then(() => proxy.stop());
  expect((await request(port, { host: 'other.test' })).status).toBe(404);
  held['/file'].end('done');
  await stopped;
  expect(await download.closed).toMatch(/done\r\n0\r\n\r\n$/);
  await events.closed;
});
