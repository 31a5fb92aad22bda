// Writes share connections to instances, and still each arrives once.
import { readFileSync, writeFileSync } from 'node:fs';
import http from 'node:http';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { sandbox } from '../support/cluster.js';
import { edgePeer, startIn, startNginx, untilListening } from './peers.js';
import { freePort, httpBackend, httpRoute, proxyRig, rawBackend, request } from './support.js';

const OK = 'HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n';
const post = (port, more) => request(port, { method: 'POST', body: 'x', ...more });

const NODE = `
const log = require('fs').openSync('seen', 'a');
const server = require('http').createServer((request, response) => {
  require('fs').writeSync(log, request.url + '\\n');
  request.resume().on('end', () => response.end());
});
Object.assign(server, { keepAliveTimeout: 1000, keepAliveTimeoutBuffer: 0 }).listen(process.argv[1], '127.0.0.1');`;

const WSGI = `
log = open('seen', 'a', buffering=1)
def app(environ, respond):
    environ['wsgi.input'].read()
    log.write(environ['PATH_INFO'] + '\\n')
    respond('200 OK', [('Content-Length', '0')])
    return []`;

async function gunicorn(context, box, ...flags) {
  const port = await freePort();
  writeFileSync(join(box.folder, 'app.py'), WSGI);
  startIn(box, edgePeer(context, 'gunicorn'), [
    '--bind',
    `127.0.0.1:${port}`,
    '--keep-alive',
    '1',
    ...flags,
    'app:app',
  ]);
  return untilListening(port);
}

/** Each keeps an idle connection for one second, the least that gunicorn can be set to. */
const BACK_ENDS = {
  async Node(_context, box) {
    const port = await freePort();
    startIn(box, process.execPath, ['-e', NODE, String(port)]);
    return untilListening(port);
  },
  'gunicorn with threads': (context, box) => gunicorn(context, box, '--threads', '4'),
  'gunicorn without keep-alive': (context, box) => gunicorn(context, box),
  nginx: (context, box) =>
    startNginx(context, box, 'keepalive_timeout 1s; keepalive_requests 50; access_log seen uri; return 200;'),
};

test.for(Object.keys(BACK_ENDS))(
  'under load, and after gaps near its timeout, %s gets each write once',
  async (name, context) => {
    const box = sandbox();
    const backend = await BACK_ENDS[name](context, box);
    const { port, route } = await proxyRig();
    const [sent, failures] = [[], []];

    // Each lane is an instance of its own to the router, so that one's traffic does not keep another's connections busy.
    async function lane(host, gapsMs) {
      route(host, [httpRoute(host)], backend);
      const agent = new http.Agent({ keepAlive: true });
      for (const gapMs of gapsMs) {
        if (gapMs > 0) await sleep(gapMs);
        const path = `/${sent.length}`;
        sent.push(path);
        const { status, text } = await post(port, { host, path, agent });
        if (status !== 200) failures.push(text);
      }
      agent.destroy();
    }
    const steady = Array.from({ length: 4 }, (_, at) => lane(`steady-${at}`, Array(300).fill(0)));
    const gapped = Array.from({ length: 60 }, (_, at) =>
      lane(`gapped-${at}`, [at * 5, 980 + at / 2, 220 + at, 0, 995 + at / 6]),
    );
    await Promise.all([...steady, ...gapped]);

    expect(failures).toEqual([]);
    const seen = () => readFileSync(join(box.folder, 'seen'), 'utf8').trim().split('\n').sort();
    await expect.poll(seen).toEqual(sent.sort());
  },
);

test('writes share a connection, unless the service asks for one each', async () => {
  const { port, route } = await proxyRig();
  const sockets = new Set();
  const backend = await httpBackend(({ socket }, response) => (sockets.add(socket), response.end()));
  async function connectionsFor(keepAlive) {
    route('app', [httpRoute('app.test', { keepAlive })], backend);
    sockets.clear();
    for (let round = 0; round < 40; round++) await post(port);
    return sockets.size;
  }
  expect(await connectionsFor('all')).toBeLessThan(20);
  expect(await connectionsFor('reads')).toBe(40);
});

test('a write under which a kept connection closes gets 502 and is not sent again, and the next ones are safe', async () => {
  const { port, app } = await proxyRig();
  const arrived = [];
  app(
    await rawBackend((socket) => {
      socket.on('data', (data) => arrived.push(data.toString().split(' ')[1]));
      socket.once('data', () => socket.once('data', () => socket.destroy()).write(OK));
    }),
  );
  const statuses = [];
  for (let at = 0; at < 20; at++) statuses.push((await post(port, { path: `/${at}` })).status);
  expect(statuses.filter((status) => status !== 200)).toEqual([502]);
  expect(arrived).toEqual(statuses.map((_, at) => `/${at}`));
});

const REFUSING = `
require('http').createServer((request, response) => response.writeHead(401, JSON.parse(process.argv[2])).end('who?'))
  .listen(process.argv[1], '127.0.0.1');`;

test.each([{}, { connection: 'close' }])(
  'an answer to an upload that was not read arrives, with %o',
  async (headers) => {
    const { port, app } = await proxyRig();
    const backend = await freePort();
    startIn(sandbox(), process.execPath, ['-e', REFUSING, String(backend), JSON.stringify(headers)]);
    app(await untilListening(backend));
    const body = Buffer.alloc(5_000_000);
    const answers = await Promise.all(Array.from({ length: 30 }, () => post(port, { body })));
    expect(answers.map(({ status, text }) => `${status} ${text}`)).toEqual(Array(30).fill('401 who?'));
  },
);

test('an instance that ignores Connection: close leaves the router no port in TIME_WAIT', async () => {
  const { port, route } = await proxyRig();
  let open = 0;
  const backend = await rawBackend((socket) => {
    open++;
    socket
      .on('data', () => socket.write(OK))
      .on('end', () => socket.end())
      .on('close', () => open--);
  });
  route('app', [httpRoute('app.test', { keepAlive: 'reads' })], backend);
  const waiting = new RegExp(`0100007F:${backend.toString(16).padStart(4, '0')} 06 `, 'gi');
  const countWaiting = () => readFileSync('/proc/net/tcp', 'utf8').match(waiting)?.length ?? 0;
  const before = countWaiting();
  for (let round = 0; round < 100; round++) expect((await post(port)).status).toBe(200);
  await expect.poll(() => open).toBe(0);
  expect(countWaiting()).toBeLessThanOrEqual(before);
});
