import { createHash, randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import http2 from 'node:http2';
import { join } from 'node:path';
import * as grpc from '@grpc/grpc-js';
import { describe, expect, onTestFinished, test } from 'vitest';
import { sandbox } from '../support/cluster.js';
import { outputOf } from './peers.js';
import {
  answering,
  connection,
  freePort,
  httpBackend,
  httpRoute,
  proxyRig,
  rawBackend,
  request,
  secureApp,
  serve,
  textOf,
} from './support.js';

const echo = (incoming, response) => incoming.pipe(response);
const digest = (data) => createHash('sha256').update(data, 'latin1').digest('hex');
const http2Backend = (handle) => serve(http2.createServer(handle));
const BACK_ENDS = { http1: httpBackend, http2: http2Backend };

function session(port) {
  const client = http2.connect(`http://127.0.0.1:${port}`, { maxSessionMemory: 100 }).on('error', () => {});
  onTestFinished(() => client.destroy());
  return client;
}

const open = (client, headers) => client.request({ ':authority': 'app.test', ...headers }).on('error', () => {});

async function ask(client, headers, body) {
  const stream = open(client, headers).end(body);
  const [answer] = await once(stream, 'response');
  return { status: answer[':status'], headers: answer, text: await textOf(stream) };
}

test('curl gets HTTP/2 over TLS unless it asks for HTTP/1.1, and h2load loses no request', async (context) => {
  const rig = await proxyRig();
  const backend = await httpBackend(async (incoming, response) =>
    response.end(`${incoming.headers['x-forwarded-proto']} ${await textOf(incoming)} `),
  );
  const { port, pem } = await secureApp(rig, {}, backend);
  const file = join(sandbox().folder, 'ca.pem');
  writeFileSync(file, pem);
  const to = ['--noproxy', '*', '--resolve', `app.test:${port}:127.0.0.1`, `https://app.test:${port}/`];
  const curl = (...flags) =>
    outputOf(context, 'curl', ['-sS', '--cacert', file, '-w', '%{http_version}', ...flags, ...to]);
  expect(await curl('-d', 'hello')).toBe('https hello 2');
  // The router does not take the first of these, and so asks for a second hello.
  expect(await curl('--curves', 'ffdhe8192:X25519')).toBe('https  2');
  expect(await curl('--http1.1')).toBe('https  1.1');
  const load = ['-n', '1000', '-c', '4', '-m', '32', '-d', file, `--connect-to=127.0.0.1:${port}`, 'https://app.test/'];
  expect(await outputOf(context, 'h2load', load)).toMatch(/protocol: h2.*1000 succeeded.*1000 2xx/s);
  await expect.poll(() => rig.stats.openConnections).toBe(0);
});

describe.each(Object.keys(BACK_ENDS))('to an instance that speaks %s', (protocol) => {
  async function rigWith(handle, limits) {
    const rig = await proxyRig(limits);
    rig.route('app', [httpRoute('app.test', { protocol })], await freePort(), await BACK_ENDS[protocol](handle));
    return rig;
  }

  test('a large body arrives whole both ways, from clients of either kind', async () => {
    const { port } = await rigWith(echo);
    const body = randomBytes(10 << 20);
    for (const length of [{}, { 'content-length': body.length }])
      expect(digest((await ask(session(port), { ':method': 'PUT', ...length }, body)).text)).toBe(digest(body));
    expect(digest((await request(port, { method: 'PUT', body })).text)).toBe(digest(body));
  });

  test('cookies are joined one way and kept apart the other', async () => {
    const { port } = await rigWith(({ headers }, response) => {
      response.setHeader('set-cookie', ['a=1', 'b=2']);
      response.end(`${headers.cookie} ${headers['x-forwarded-for']} ${headers['x-forwarded-proto']}`);
    });
    expect(await ask(session(port), { cookie: ['c=3', 'd=4'], 'x-forwarded-proto': 'https' })).toMatchObject({
      text: 'c=3; d=4 127.0.0.1 http',
      headers: { 'set-cookie': ['a=1', 'b=2'] },
    });
  });

  test.each([
    ['HEAD', 200],
    ['GET', 204],
    ['GET', 304],
  ])('%s answered with %i has no body', async (method, status) => {
    const { port } = await rigWith((_incoming, response) => response.writeHead(status).end());
    expect(await ask(session(port), { ':method': method })).toMatchObject({ status, text: '' });
  });

  test('an upload that its client cuts off does not look whole to the instance', async () => {
    let received, outcome;
    const { port } = await rigWith((incoming) => {
      incoming.on('data', () => (received = true)).on('error', () => {});
      incoming.on('close', () => (outcome = incoming.aborted || incoming.stream?.rstCode ? 'cut' : 'whole'));
    });
    const stream = open(session(port), { ':method': 'POST' });
    stream.write('half');
    await expect.poll(() => received).toBe(true);
    stream.destroy(new Error('gone'));
    await expect.poll(() => outcome).toBe('cut');
  });

  test('a response that its instance cuts off does not look whole to the client', async () => {
    let held;
    const { port } = await rigWith((_incoming, response) => (held = response).write('half'));
    const stream = open(session(port));
    await once(stream, 'data');
    held.destroy(new Error('gone'));
    await expect.poll(() => stream.rstCode).toBeGreaterThan(0);
  });

  test('an early answer reaches a client that is still sending', async () => {
    const { port, stats } = await rigWith((_incoming, response) => response.writeHead(401).end('who?'));
    const client = session(port);
    expect(await ask(client, { ':method': 'POST' }, Buffer.alloc(5_000_000))).toMatchObject({
      status: 401,
      text: 'who?',
    });
    client.destroy();
    await expect.poll(() => stats.openConnections).toBe(0);
  });
});

test('an instance that was said to speak HTTP/2 and does not is named as the cause', async () => {
  const { port, route } = await proxyRig();
  route('app', [httpRoute('app.test', { protocol: 'http2' })], await answering('one'));
  expect((await request(port)).text).toMatch(
    '503 Service Unavailable: no instance of app.test takes connections: it does not speak HTTP/2',
  );
});

test('a request that the router refuses leaves the connection to the others', async () => {
  const { port, app } = await proxyRig();
  app(await answering('fine'));
  const client = session(port);
  expect((await ask(client, { ':authority': 'other.test' })).status).toBe(404);
  expect((await ask(client, { ':authority': 'a%20b' })).status).toBe(400);
  expect((await ask(client)).text).toBe('fine');
});

test('a connection has at most 128 streams at its instances', async () => {
  const { port, app } = await proxyRig();
  const held = [];
  app(await httpBackend((_incoming, response) => held.push(response)));
  const client = session(port);
  expect((await once(client, 'remoteSettings'))[0].maxConcurrentStreams).toBe(128);
  const answers = Array.from({ length: 200 }, () => ask(client));
  await expect.poll(() => held.length).toBe(128);
  for (const response of held.splice(0)) response.end();
  await expect.poll(() => held.length).toBe(72);
  for (const response of held) response.end();
  expect((await Promise.all(answers)).map(({ status }) => status)).toEqual(Array(200).fill(200));
});

test('a client that keeps resetting its streams is sent away', async () => {
  const { port, app } = await proxyRig();
  app(await rawBackend(() => {}));
  const client = session(port);
  let [code, resets] = [undefined, 0];
  client.once('goaway', (given) => (code = given));
  const roundTrip = () => new Promise((resolve) => client.ping(resolve));
  await once(client, 'remoteSettings');
  while (code === undefined) {
    const streams = Array.from({ length: 50 }, () => open(client));
    await roundTrip();
    for (const stream of streams) stream.close(http2.constants.NGHTTP2_CANCEL);
    resets += streams.length;
  }
  expect(code).toBe(http2.constants.NGHTTP2_ENHANCE_YOUR_CALM);
  expect(resets).toBeLessThan(1000);
});

test('a stop lets streams finish, and tells the client to go elsewhere', async () => {
  const { port, app, proxy } = await proxyRig({ shutdownMs: 60_000 });
  let held;
  app(await httpBackend((_incoming, response) => (held = response)));
  const client = session(port);
  const answer = ask(client);
  await expect.poll(() => held).toBeDefined();
  const [stopped] = [proxy.stop(), await once(client, 'goaway')];
  held.end('done');
  expect((await answer).text).toBe('done');
  await stopped;
});

describe('gRPC', () => {
  const text = {
    requestSerialize: Buffer.from,
    responseSerialize: Buffer.from,
    requestDeserialize: String,
    responseDeserialize: String,
  };
  const service = {
    once: { ...text, path: '/test.Echo/Once', requestStream: false, responseStream: false },
    chat: { ...text, path: '/test.Echo/Chat', requestStream: true, responseStream: true },
  };
  const metadataOf = (key, value) => {
    const metadata = new grpc.Metadata();
    metadata.set(key, value);
    return metadata;
  };

  async function grpcRig(limits) {
    const server = new grpc.Server();
    const seen = { cancelled: false };
    server.addService(service, {
      once: ({ request }, reply) =>
        request === 'fail' ? reply({ code: grpc.status.NOT_FOUND, details: 'no such thing' }) : reply(null, request),
      chat(call) {
        call.on('data', (line) => call.write(line.toUpperCase())).on('cancelled', () => (seen.cancelled = true));
        call.on('end', () => call.end(metadataOf('sum-bin', Buffer.from([0, 255]))));
      },
    });
    onTestFinished(() => server.forceShutdown());
    const backend = await new Promise((resolve) =>
      server.bindAsync('127.0.0.1:0', grpc.ServerCredentials.createInsecure(), (_, port) => resolve(port)),
    );
    const rig = await proxyRig(limits);
    const { port, pem } = await secureApp(rig, { protocol: 'http2' }, backend);
    const Client = grpc.makeGenericClientConstructor(service, 'Echo');
    const options = {
      'grpc.ssl_target_name_override': 'app.test',
      'grpc.default_authority': 'app.test',
      'grpc.enable_http_proxy': 0,
    };
    const client = new Client(`127.0.0.1:${port}`, grpc.credentials.createSsl(Buffer.from(pem)), options);
    onTestFinished(() => client.close());
    const call = (message) =>
      new Promise((resolve) => client.once(message, (error, answer) => resolve(error ?? answer)));
    return { ...rig, client, call, seen };
  }

  test('calls get their answers and their errors, many at once', async () => {
    const { call, route } = await grpcRig();
    const messages = Array.from({ length: 300 }, (_, at) => String(at).repeat(at + 1));
    const answers = await Promise.all(messages.map(call));
    expect(messages.flatMap((message, at) => (answers[at] === message ? [] : at))).toEqual([]);
    expect(await call('fail')).toMatchObject({ code: grpc.status.NOT_FOUND, details: 'no such thing' });
    route('app', [httpRoute('app.test', { protocol: 'http2' })], undefined);
    expect(await call('anyone?')).toMatchObject({ code: grpc.status.UNAVAILABLE });
  });

  test('a stream goes both ways, outlasts the limits on silence, and ends with its trailers', async () => {
    const { client, port } = await grpcRig({ clientSilenceMs: 100, backendSilenceMs: 100, headMs: 700 });
    const chat = client.chat();
    for (const line of ['one', 'two']) {
      chat.write(line);
      expect(await once(chat, 'data')).toEqual([line.toUpperCase()]);
      // The router lets a silent connection go only after the other limits have passed too.
      await connection(port).closed;
    }
    const [status] = await once(chat.end(), 'status');
    expect([status.code, status.metadata.get('sum-bin')]).toEqual([grpc.status.OK, [Buffer.from([0, 255])]]);
  });

  test('a cancelled call is cancelled at the instance', async () => {
    const { client, seen } = await grpcRig();
    const chat = client.chat().on('error', () => {});
    chat.write('one');
    await once(chat, 'data');
    chat.cancel();
    await expect.poll(() => seen.cancelled).toBe(true);
  });
});
