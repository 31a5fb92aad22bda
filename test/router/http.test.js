import { createHash, randomBytes } from 'node:crypto';
import { once } from 'node:events';
import http from 'node:http';
import fc from '../support/seeded.js';
import { describe, expect, test } from 'vitest';
import { BodyRelay } from '../../src/router/http/body.js';
import {
  answering,
  connection,
  freePort,
  httpBackend,
  httpRoute,
  proxyRig,
  rawBackend,
  request,
  textOf,
} from './support.js';

const GET = 'GET / HTTP/1.1\r\nHost: app.test\r\n';
const POST = 'POST / HTTP/1.1\r\nHost: app.test\r\n';
const echo = (incoming, response) => incoming.pipe(response);
const replying = (text) => rawBackend((socket) => socket.once('data', () => socket.end(text)));

describe('choosing a route', () => {
  test.each([
    ['shop.test', '/', 'shop'],
    ['SHOP.test.:8080', '/', 'shop'],
    ['shop.test', '/api', 'api'],
    ['shop.test', '/api?x=1', 'api'],
    ['shop.test', '/api/v2/x', 'v2'],
    ['shop.test', '/apiary', 'shop'],
    ['a.shop.test', '/', 'under shop'],
    ['a.b.shop.test', '/', 'under shop'],
    ['docs.shop.test', '/guide', 'guide'],
    ['docs.shop.test', '/other', 'under shop'],
    ['other.test', '/', 'under test'],
    ['other.test', 'http://shop.test/api', 'api'],
    ['nowhere.example', '/', '404 Not Found: no route has the host nowhere.example\n'],
    ['only.example', '/', '404 Not Found: no route of only.example covers this path\n'],
    ['only.example', '/here/%2e%2E/admin', '400 Bad Request: ".." could lead out of only.example/here\n'],
    ['down.example', '/', '503 Service Unavailable: down.example has no healthy instance\n'],
  ])('%s %s', async (host, path, want) => {
    const { port, route } = await proxyRig();
    const routes = {
      shop: ['shop.test'],
      api: ['shop.test', '/api'],
      v2: ['shop.test', '/api/v2'],
      'under shop': ['*.shop.test'],
      'under test': ['*.test'],
      guide: ['docs.shop.test', '/guide'],
      only: ['only.example', '/here'],
    };
    for (const [name, [host, path]] of Object.entries(routes))
      route(name, [httpRoute(host, { path })], await answering(name));
    route('down', [httpRoute('down.example')]);
    expect((await request(port, { host, path })).text).toBe(want);
  });

  test('LRPs with the same route take turns, and it lasts while one has it', async () => {
    const { port, route } = await proxyRig();
    const four = async () => (await Promise.all([1, 2, 3, 4].map(() => request(port)))).map(({ text }) => text).sort();
    route('old', [httpRoute('app.test')], await answering('old'));
    route('new', [httpRoute('app.test')], await answering('new'));
    expect(await four()).toEqual(['new', 'new', 'old', 'old']);
    route('old', []);
    expect(await four()).toEqual(['new', 'new', 'new', 'new']);
    route('new', []);
    expect((await request(port)).status).toBe(404);
  });
});

describe('messages', () => {
  test('forwarding headers are the router’s own, and those for one hop go no further', async () => {
    const { port, app } = await proxyRig();
    app(
      await httpBackend(({ headers }, response) =>
        response.setHeader('set-cookie', ['a=1', 'b=2']).end(JSON.stringify(headers)),
      ),
    );
    const headers = {
      'x-forwarded-for': '192.0.2.1',
      'x-forwarded-proto': 'https',
      x_forwarded_host: 'other',
      forwarded: 'for=192.0.2.2',
      connection: 'x-hop, x-forwarded-for, host, upgrade',
      upgrade: 'h2c',
      'x-hop': '1',
      'x-kept': 'é',
    };
    const response = await request(port, { host: 'app.test:81', headers });
    expect(JSON.parse(Buffer.from(response.text, 'latin1').toString())).toEqual({
      host: 'app.test:81',
      'x-kept': 'é',
      'x-forwarded-for': '192.0.2.1, 127.0.0.1',
      'x-forwarded-proto': 'http',
      'x-forwarded-host': 'app.test:81',
      'x-forwarded-port': '81',
    });
    expect(response.headers['set-cookie']).toEqual(['a=1', 'b=2']);
  });

  test.each([{}, { 'transfer-encoding': 'chunked' }])(
    'a large body arrives whole both ways, with %o',
    async (headers) => {
      const { port, app } = await proxyRig();
      app(await httpBackend(echo));
      const body = randomBytes(20 << 20);
      const { text } = await request(port, { method: 'PUT', headers, body });
      const digest = (data) => createHash('sha256').update(data, 'latin1').digest('hex');
      expect(digest(text)).toBe(digest(body));
    },
  );

  test('bodies stream: each piece is answered before the next is sent', async () => {
    const { port, app } = await proxyRig();
    app(await httpBackend(echo));
    const client = connection(port, `${POST}Expect: 100-continue\r\nTransfer-Encoding: chunked\r\n\r\n`);
    await expect.poll(() => client.text).toBe('HTTP/1.1 100 Continue\r\n\r\n');
    for (const piece of ['first', 'other']) {
      client.socket.write(`5\r\n${piece}\r\n`);
      await expect.poll(() => client.text).toContain(piece);
    }
  });

  test('pipelined requests are answered in order, refusals among them', async () => {
    const { port, app } = await proxyRig();
    app(
      await httpBackend(async (incoming, response) => response.end(`<${incoming.method} ${await textOf(incoming)}>`)),
    );
    const unknown = 'GET / HTTP/1.1\r\nHost: no\r\n\r\n'.repeat(5000);
    const client = connection(port, `${POST}Content-Length: 2\r\n\r\nab\r\n${unknown}${GET}Connection: close\r\n\r\n`);
    const answers = (await client.closed).match(/<.*?>|HTTP\/1.1 404/g);
    expect(answers).toEqual(['<POST ab>', ...Array(5000).fill('HTTP/1.1 404'), '<GET >']);
  });

  test.each([
    ['GET', 'HTTP/1.0 200 OK\r\n\r\nuntil the end', { status: 200, text: 'until the end' }],
    ['HEAD', 'HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\n', { text: '', headers: { 'content-length': '9' } }],
    ['GET', 'HTTP/1.1 304\r\nContent-Length: 9\r\n\r\n', { status: 304, text: '' }],
    ['GET', 'HTTP/1.1 103 Early Hints\r\n\r\nHTTP/1.1 204 No Content\r\n\r\n', { status: 204 }],
    [
      'GET',
      'HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n1;x=y\r\na\r\n0\r\nSum: 1\r\n\r\n',
      { text: 'a', trailers: { sum: '1' } },
    ],
    [
      'GET',
      'HTTP/1.1 426 Upgrade Required\r\nConnection: Upgrade\r\nUpgrade: websocket\r\nContent-Length: 0\r\n\r\n',
      { status: 426, headers: { upgrade: 'websocket' } },
    ],
    ['GET', 'SSH-2.0\r\n\r\n', { status: 502, text: expect.stringContaining('status line is malformed') }],
    ['GET', 'HTTP/1.1 101 Switching\r\nUpgrade: x\r\n\r\n', { status: 502 }],
    ['GET', 'HTTP/1.1 200 OK\r\nContent-Length: 1\r\nContent-Length: 2\r\n\r\nab', { status: 502 }],
    ['GET', '', { status: 502, text: expect.stringContaining('without answering') }],
  ])('%s answered with %j', async (method, reply, want) => {
    const { port, app } = await proxyRig();
    app(await replying(reply));
    expect(await request(port, { method })).toMatchObject(want);
  });

  test.each(['Content-Length: 9\r\n\r\nabc', 'Transfer-Encoding: chunked\r\n\r\n3\r\nabc\r\n'])(
    'a response that is cut short does not look complete: %j',
    async (rest) => {
      const { port, app } = await proxyRig();
      app(await replying(`HTTP/1.1 200 OK\r\n${rest}`));
      await expect(request(port)).rejects.toThrow();
    },
  );

  test('OPTIONS * reaches the instances of the whole host', async () => {
    const { port, app } = await proxyRig();
    app(await httpBackend(({ method, url }, response) => response.end(`${method} ${url}`)));
    expect((await request(port, { method: 'OPTIONS', path: '*' })).text).toBe('OPTIONS *');
    expect((await request(port, { path: '*' })).status).toBe(400);
  });

  test('an HTTP/1.0 client gets no chunks', async () => {
    const { port, app } = await proxyRig();
    app(await replying('HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nhi\r\n0\r\n\r\n'));
    const client = connection(port, 'GET / HTTP/1.0\r\nHost: app.test\r\nConnection: keep-alive\r\n\r\n');
    expect(await client.closed).toBe('HTTP/1.1 200 OK\r\nConnection: close\r\n\r\nhi');
  });

  test.each([
    ['two framings', `${POST}Content-Length: 1\r\nTransfer-Encoding: chunked\r\n\r\n`, 400],
    ['two lengths', `${POST}Content-Length: 1\r\nContent-Length: 2\r\n\r\n`, 400],
    ['a signed length', `${POST}Content-Length: +1\r\n\r\n`, 400],
    ['another coding', `${POST}Transfer-Encoding: gzip, chunked\r\n\r\n`, 501],
    ['a space before the colon', `${POST}Content-Length : 1\r\n\r\n`, 400],
    ['a folded line', `${GET}A: b\r\n c\r\n\r\n`, 400],
    ['a bare line feed', `${GET}A: b\nC: d\r\n\r\n`, 400],
    ['only line feeds', 'GET / HTTP/1.1\nHost: app.test\n\n', 400],
    ['a NUL', `${GET}A: \0\r\n\r\n`, 400],
    ['two hosts', `${GET}Host: other\r\n\r\n`, 400],
    ['no host', 'GET / HTTP/1.1\r\n\r\n', 400],
    ['markup as its host', 'GET / HTTP/1.1\r\nHost: <b>\r\n\r\n', 400],
    ['CONNECT', 'CONNECT app.test:80 HTTP/1.1\r\nHost: app.test\r\n\r\n', 501],
    ['HTTP/2', 'PRI * HTTP/2.0\r\n\r\n', 505],
    ['TLS', '\x16\x03\x01', 400],
    ['endless headers', `${GET}${'A: b\r\n'.repeat(20_000)}`, 431],
    ['a bad chunk size', `${POST}Transfer-Encoding: chunked\r\n\r\n-1\r\n`, 400],
    ['an overlong chunk', `${POST}Transfer-Encoding: chunked\r\n\r\n1\r\nab\r\n0\r\n\r\n`, 400],
  ])('a request with %s reaches no instance', async (_name, text, status) => {
    const { port, app } = await proxyRig();
    let received = '';
    app(await rawBackend((socket) => socket.on('data', (data) => (received += data))));
    expect(await connection(port, text).closed).toMatch(`HTTP/1.1 ${status} `);
    expect(received).toBe('');
  });

  test('a chunked body reads the same wherever it is split', () => {
    const chunks = fc.array(fc.string({ minLength: 1, unit: fc.constantFrom('a', '0', '\r', '\n', '\xff') }));
    fc.assert(
      fc.property(chunks, fc.integer({ min: 1, max: 9 }), (pieces, step) => {
        const wire = `${pieces.map((piece) => `${piece.length.toString(16)}\r\n${piece}\r\n`).join('')}0\r\n\r\nnext`;
        const relay = new BodyRelay('chunked', false);
        let [payload, rest] = ['', ''];
        for (let at = 0; at < wire.length; at += step) {
          payload += relay.take(wire.slice(at, at + step));
          rest += relay.rest;
        }
        expect([payload, rest]).toEqual([pieces.join(''), 'next']);
      }),
    );
  });
});

describe('retries', () => {
  test('a POST goes past instances that refuse, with its whole body', async () => {
    const { port, app, stats } = await proxyRig();
    app(await httpBackend(echo), await freePort(), await freePort());
    const body = 'x'.repeat(1 << 20);
    for (let round = 0; round < 4; round++)
      expect((await request(port, { method: 'POST', body })).text === body).toBe(true);
    expect(stats.retries).toBeGreaterThanOrEqual(2);
    expect([...stats.requests]).toEqual([[200, 4]]);
    expect(stats.latencyCounts.reduce((sum, count) => sum + count)).toBe(4);
  });

  test('when all refuse, 503 says so, and one that recovers is used at once', async () => {
    const { port, app } = await proxyRig();
    const closed = await freePort();
    app(closed);
    expect((await request(port)).text).toBe(
      '503 Service Unavailable: no instance of app.test takes connections: connection refused\n',
    );
    const server = http.createServer(echo).listen(closed, '127.0.0.1');
    await once(server, 'listening');
    expect((await request(port).finally(() => server.close())).status).toBe(200);
  });

  test.each([
    ['all', ['GET', 'GET', 'GET', 'POST', 'DELETE', 'GET', 'PUT', 'GET']],
    ['reads', ['GET', 'POST', 'GET', 'DELETE', 'PUT', 'GET']],
  ])(
    'with keep-alive for %s, an instance that drops each reused connection fails none of %j',
    async (keepAlive, methods) => {
      const { port, route } = await proxyRig();
      const acted = [];
      const backend = await rawBackend((socket) =>
        socket.once('data', (data) => {
          acted.push(data.toString().split(' ')[1]);
          socket.write('HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n');
          socket.once('data', () => socket.destroy());
        }),
      );
      route('app', [httpRoute('app.test', { keepAlive })], backend);
      for (const [at, method] of methods.entries())
        expect((await request(port, { method, path: `/${at}` })).status).toBe(200);
      expect(acted).toEqual(methods.map((_, at) => `/${at}`));
    },
  );

  test.each(['POST', 'PUT', 'DELETE', 'GET'])(
    'a %s that an instance took and died of is not repeated',
    async (method) => {
      const { port, app } = await proxyRig();
      let taken = 0;
      const dying = () => httpBackend(({ socket }) => (taken++, socket.destroy()));
      app(await dying(), await dying());
      expect((await request(port, { method })).status).toBe(502);
      expect(taken).toBe(1);
    },
  );

  test('GETs share a connection, which is closed when its instance leaves the table', async () => {
    const { port, app } = await proxyRig();
    const sockets = new Set();
    app(await httpBackend(({ socket }, response) => (sockets.add(socket), response.end())));
    for (let round = 0; round < 10; round++) await request(port);
    expect(sockets.size).toBeLessThan(5);
    app(undefined);
    await expect.poll(() => [...sockets].every(({ destroyed }) => destroyed)).toBe(true);
  });
});
