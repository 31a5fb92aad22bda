import { once } from 'node:events';
import http from 'node:http';
import https from 'node:https';
import { expect, test } from 'vitest';
import { WebSocket, WebSocketServer } from 'ws';
import { findOnPath, needPeer } from '../support/peers.js';
import {
  certificateFor,
  connection,
  freePort,
  httpBackend,
  httpRoute,
  proxyRig,
  rawBackend,
  request,
  serve,
} from './support.js';

const TCP = { kind: 'tcp', port: 5432, containerPort: 8080 };

function webSocketBackend() {
  const server = http.createServer();
  new WebSocketServer({ server }).on('connection', (socket) => socket.on('message', (data) => socket.send(data)));
  return serve(server);
}

test('a WebSocket is carried, and keeps its instance busy until it closes', async () => {
  const { port, app, instances, idle, stats } = await proxyRig();
  app(await webSocketBackend());
  const socket = new WebSocket(`ws://127.0.0.1:${port}/`, { headers: { host: 'app.test' } });
  await once(socket, 'open');
  app(undefined);
  expect(instances.takeBusy('new')).toEqual(['app-0']);
  socket.send(Buffer.alloc(3 << 20));
  expect((await once(socket, 'message'))[0].length).toBe(3 << 20);
  expect(idle).toEqual([]);
  socket.close();
  await expect.poll(() => idle).toEqual(['app-0']);
  expect(stats.openConnections).toBe(0);
});

test('an upgrade that the instance declines is an ordinary response', async () => {
  const { port, app } = await proxyRig();
  app(await httpBackend((_request, response) => response.writeHead(403).end('no')));
  const headers = { connection: 'upgrade', upgrade: 'websocket' };
  expect(await request(port, { headers })).toMatchObject({ status: 403, text: 'no' });
});

test('TCP goes past an instance that refuses, and each direction ends by itself', async () => {
  const { entrance, route, stats } = await proxyRig();
  const counting = await rawBackend((socket) => {
    let bytes = 0;
    socket.write('hello ');
    socket.on('data', ({ length }) => (bytes += length)).on('end', () => socket.end(String(bytes)));
  });
  route('db', [TCP], counting, await freePort());
  const client = connection(await entrance(TCP));
  client.socket.end(Buffer.alloc(5_000_000));
  expect(await client.closed).toBe('hello 5000000');
  expect(stats.retries).toBe(1);
  await expect.poll(() => stats.openConnections).toBe(0);
});

test.each(['none', 'refusing', 'resetting'])('a TCP connection is closed when its instance is %s', async (kind) => {
  const { entrance, route, stats } = await proxyRig();
  const resetting = await rawBackend((socket) => socket.once('data', () => socket.resetAndDestroy()));
  route('db', [TCP], { refusing: await freePort(), resetting }[kind]);
  expect(await connection(await entrance(TCP), 'hello').closed).toBe('');
  await expect.poll(() => stats.openConnections).toBe(0);
});

test('TLS presents the certificate of the host named, and a renewed one at once', async (context) => {
  needPeer(context, findOnPath('openssl'), 'apt-get install openssl');
  const { entrance, route, table, stats } = await proxyRig({ headMs: 2000 });
  const backend = await httpBackend(({ headers }, response) => response.end(headers['x-forwarded-proto']));
  const install = (name, pem) =>
    table.apply({ processes: [], slots: [], certificates: [{ key: `shop/${name}`, pem }] });
  const hosts = { exact: 'a.shop.test', wild: '*.shop.test', broken: 'broken.test' };
  for (const [name, host] of Object.entries(hosts))
    route(name, [httpRoute(host, { tls: { app: 'shop', name } })], backend);
  const [exact, wild, renewed] = [hosts.exact, hosts.wild, hosts.exact].map(certificateFor);
  install('exact', exact);
  install('wild', wild);
  install('broken', 'not PEM');
  const port = await entrance('tls');
  const get = (host, ca) => request(port, { client: https, host, servername: host, ca });

  await expect(get('broken.test', wild)).rejects.toThrow(/alert/);
  await expect(get('unknown.test', wild)).rejects.toThrow(/alert/);
  await connection(port, 'GET / HTTP/1.1\r\n\r\n').closed;
  await connection(port).closed;
  expect((await get('a.shop.test', exact)).text).toBe('https');
  expect((await get('b.shop.test', wild)).text).toBe('https');
  expect((await get('A.shop.test.', exact)).text).toBe('https');
  install('exact', renewed);
  expect((await get('a.shop.test', renewed)).text).toBe('https');
  await expect.poll(() => stats.openConnections).toBe(0);
});
