// The router behind another balancer.
import https from 'node:https';
import net, { BlockList } from 'node:net';
import { expect, test } from 'vitest';
import { sandbox } from '../support/cluster.js';
import { startNginx } from './peers.js';
import { connection, httpBackend, httpRoute, proxyRig, rawBackend, request, secureApp } from './support.js';

const GET = 'GET / HTTP/1.1\r\nHost: app.test\r\nConnection: close\r\n\r\n';
const V2 = '\r\n\r\n\0\r\nQUIT\n';
const hex = (text) => Buffer.from(text.replaceAll(' ', ''), 'hex').toString('latin1');

async function rigTrusting(address) {
  const trustedProxies = new BlockList();
  trustedProxies.addAddress(address);
  const rig = await proxyRig({}, { trustedProxies });
  const backend = await httpBackend(({ headers }, response) =>
    response.end(`<${['for', 'proto', 'port'].map((name) => headers[`x-forwarded-${name}`]).join(' ')}>`),
  );
  rig.app(backend);
  return { ...rig, backend };
}

test.for([
  ['127.0.0.1', { status: 200, text: '<192.0.2.7, 127.0.0.1 https 443>' }],
  ['10.0.0.1', { status: 308 }],
])('trusting %s, an HTTPS route behind nginx, which has ended TLS, answers %o', async ([trusted, want], context) => {
  const { port, route, backend } = await rigTrusting(trusted);
  route('app', [httpRoute('app.test', { https: true })], backend);
  const stated = Object.entries({ Host: '$host', 'X-Forwarded-Proto': 'https', 'X-Forwarded-For': '192.0.2.7' });
  const lines = stated.map(([name, value]) => `proxy_set_header ${name} ${value};`).join(' ');
  const front = await startNginx(context, sandbox(), `location / { proxy_pass http://127.0.0.1:${port}; ${lines} }`);
  expect(await request(front)).toMatchObject(want);
});

test.each([
  ['version 1', 'PROXY TCP4 192.0.2.7 192.0.2.1 5000 80\r\n', '<192.0.2.7 http 80>'],
  ['version 1 for IPv6', 'PROXY TCP6 2001:db8::7 2001:db8::1 5000 80\r\n', '<2001:db8::7 http 80>'],
  ['version 2 with an extension', V2 + hex('21 11 0010 c0000207 c0000201 1388 0050 04 0001 00'), '<192.0.2.7 http 80>'],
  [
    'version 2 for IPv6',
    V2 + hex(`21 21 0024 20010db8${'0'.repeat(23)}7 ${'0'.repeat(31)}1 1388 0050`),
    '<2001:db8::7 http 80>',
  ],
  ['a health check', V2 + hex('20 00 0000'), '<127.0.0.1 http 80>'],
  ['nothing', '', '<127.0.0.1 http 80>'],
  ['nonsense', 'PROXY TCP4 nobody\r\n', /^$/],
])('a balancer that starts with %s', async (_name, header, want) => {
  const { port } = await rigTrusting('127.0.0.1');
  expect(await connection(port, header + GET).closed).toMatch(want);
});

test('a client behind the PROXY protocol is not trusted itself, and nobody else may use that', async () => {
  const header = 'PROXY TCP4 192.0.2.7 192.0.2.1 5000 80\r\n';
  const posing = GET.replace('\r\n', '\r\nX-Forwarded-Proto: https\r\n');
  expect(await connection((await rigTrusting('127.0.0.1')).port, header + posing).closed).toMatch(
    '<192.0.2.7 http 80>',
  );
  expect(await connection((await rigTrusting('10.0.0.1')).port, header + GET).closed).toMatch('400 Bad Request');
});

test('the PROXY header may come in one packet with the start of TLS', async () => {
  const rig = await rigTrusting('127.0.0.1');
  const { port, pem } = await secureApp(rig, {}, rig.backend);
  const front = await rawBackend((client) =>
    client.once('data', (hello) => {
      const onward = net.connect(port, '127.0.0.1').on('error', () => {});
      onward.write(Buffer.concat([Buffer.from('PROXY TCP4 192.0.2.7 192.0.2.1 5000 443\r\n'), hello]));
      client.pipe(onward).pipe(client);
    }),
  );
  expect((await request(front, { client: https, servername: 'app.test', ca: pem })).text).toBe('<192.0.2.7 https 443>');
});
