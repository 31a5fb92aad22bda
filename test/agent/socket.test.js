// `skep/agent` as it is built: its server over a back end of our own, and clients that speak as Go's do.
import { spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { connect } from 'node:net';
import { join } from 'node:path';
import { Server, ServerCredentials } from '@grpc/grpc-js';
import hpack from 'hpack.js';
import { expect, onTestFinished, test } from 'vitest';
import { addAgentService, AgentClient, AgentError, listenForGoClients, serveAgent } from '../../dist/lib/agent.js';
import { sandbox } from '../support/cluster.js';

const backend = {
  getNode: () => ({ metadata: { name: 'mine' }, spec: {}, status: {} }),
  patchNode() {},
  updateNodeCapacity() {},
  getConfig: () => ({ nodeName: 'mine', config: { a: 'b' } }),
  healthCheck: () => undefined,
};

async function serve(own = {}, socketPath = join(sandbox().folder, 'run/agent.sock')) {
  const server = await serveAgent({ socketPath, backend: { ...backend, ...own } });
  onTestFinished(server.stop);
  return { server, socketPath, client: new AgentClient(socketPath) };
}

test('a back end gets parsed patches and canonical amounts, and what it throws reaches the caller', async () => {
  const seen = [];
  const fail = () => Promise.reject(new Error('☃'.repeat(5000)));
  const note = (given) => void seen.push(given);
  const { client } = await serve({ patchNode: note, updateNodeCapacity: note, getNode: fail, healthCheck: fail });
  const patches = [
    { op: 'add', path: '/a', value: { b: ['c'] } },
    { op: 'remove', path: '/a' },
  ];
  await client.patchNode(patches);
  await client.updateNodeCapacity({ 'example.com/gpu': 3000 });
  expect(seen).toEqual([patches, { 'example.com/gpu': '3k' }]);
  await expect(client.getNode()).rejects.toEqual(new AgentError('refused', '☃'.repeat(800)));
  expect(await client.healthCheck()).toMatch(/^☃/);
});

test('a call ends at its deadline or its signal, and the back end hears of it', async () => {
  const signals = [];
  const { client, socketPath } = await serve({
    getNode: ({ signal }) => (signals.push(signal), new Promise(() => {})),
  });
  const cancel = new AbortController();
  const call = client.getNode({ signal: cancel.signal });
  await expect.poll(() => signals).toHaveLength(1);
  cancel.abort(new Error('enough'));
  await expect(call).rejects.toThrow('enough');
  await expect.poll(() => signals[0].aborted).toBe(true);
  await expect(new AgentClient(socketPath, { timeoutMs: 50 }).getNode()).rejects.toMatchObject({ kind: 'unreachable' });
});

test('a stale socket is replaced; a live one and other files are not', async () => {
  const { folder } = sandbox();
  const [path, plain] = [join(folder, 'agent.sock'), join(folder, 'notes')];
  const die = "net.createServer().listen(process.argv[1], () => process.kill(process.pid, 'SIGKILL'))";
  spawnSync(process.execPath, ['--eval', die, path]);
  expect(statSync(path).isSocket()).toBe(true);
  const { client, server } = await serve({}, path);
  await expect(serve({}, path)).rejects.toThrow(/in use by a process that is still running/);
  expect((await client.getConfig()).nodeName).toBe('mine');
  await server.stop();
  expect(existsSync(path)).toBe(false);

  writeFileSync(plain, 'precious');
  await expect(serve({}, plain)).rejects.toThrow(/not a socket/);
  expect(readFileSync(plain, 'utf8')).toBe('precious');
  await expect(serve({}, join(folder, 'x'.repeat(108)))).rejects.toThrow(/may have 10\d bytes/);
});

const [DATA, HEADERS, SETTINGS, CONTINUATION] = [0, 1, 4, 9];
const [END_STREAM, END_HEADERS, PADDED, PRIORITY] = [1, 4, 8, 32];

function frame(type, flags, stream, ...parts) {
  const payload = Buffer.concat(parts);
  const head = Buffer.from([0, 0, 0, type, flags, 0, 0, 0, stream]);
  head.writeUIntBE(payload.length, 0, 3);
  return Buffer.concat([head, payload]);
}

const OPENING = Buffer.concat([Buffer.from('PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n'), frame(SETTINGS, 0, 0)]);

function dial(socketPath) {
  const socket = connect(socketPath).on('error', () => {});
  onTestFinished(() => void socket.destroy());
  const compressor = hpack.compressor.create({ table: { maxSize: 4096 } });
  let received = '';
  socket.on('data', (chunk) => (received += chunk.toString('latin1')));
  return {
    socket,
    answers: () => received.split('mine').length - 1,
    headers(more = {}) {
      const call = { ':method': 'POST', ':scheme': 'http', ':path': '/v1.Agent/GetConfig', ':authority': socketPath };
      const all = { ...call, 'content-type': 'application/grpc', te: 'trailers', ...more };
      compressor.write(Object.entries(all).map(([name, value]) => ({ name, value })));
      return compressor.read();
    },
  };
}

test('a path as the authority works in indexed, padded, prioritised and continued headers, however they arrive', async () => {
  const { socket, headers, answers } = dial((await serve()).socketPath);
  const request = (stream) => frame(DATA, END_STREAM, stream, Buffer.alloc(5));
  const [plain, indexed, large] = [
    headers(),
    headers(),
    headers({ filler: 'e'.repeat(20_000), edge: 'e'.repeat(127) }),
  ];
  const small = Buffer.concat([
    OPENING,
    frame(HEADERS, END_HEADERS, 1, plain),
    request(1),
    frame(
      HEADERS,
      END_HEADERS | PADDED | PRIORITY,
      3,
      Buffer.of(3),
      Buffer.of(0, 0, 0, 0, 15),
      indexed,
      Buffer.alloc(3),
    ),
    request(3),
  ]);
  for (const byte of small) await new Promise((resolve) => socket.write(Buffer.of(byte), () => setImmediate(resolve)));
  socket.write(frame(HEADERS, 0, 5, large.subarray(0, 7)));
  socket.write(frame(CONTINUATION, 0, 5));
  socket.write(Buffer.concat([frame(CONTINUATION, END_HEADERS, 5, large.subarray(7)), request(5)]));
  await expect.poll(answers).toBe(3);
});

test("the service joins a gRPC server of the caller's, which then also takes Go's clients", async () => {
  const [bound, forGo] = ['bound.sock', 'go.sock'].map((name) => join(sandbox().folder, name));
  const [server, credentials] = [new Server(), ServerCredentials.createInsecure()];
  onTestFinished(() => server.forceShutdown());
  addAgentService(server, backend);
  expect(() => addAgentService(server, backend)).toThrow('the server already answers /v1.Agent/GetNode');
  await new Promise((resolve) => server.bindAsync(`unix:${bound}`, credentials, resolve));

  const listening = await listenForGoClients(forGo, server.createConnectionInjector(credentials));
  const { socket, headers, answers } = dial(forGo);
  socket.write(
    Buffer.concat([OPENING, frame(HEADERS, END_HEADERS, 1, headers()), frame(DATA, END_STREAM, 1, Buffer.alloc(5))]),
  );
  await expect.poll(answers).toBe(1);
  await listening.stop();
  expect(existsSync(forGo)).toBe(false);
  expect(await new AgentClient(bound).getConfig()).toEqual({ nodeName: 'mine', config: { a: 'b' } });
});

test.each([
  ['HTTP/1.1', [Buffer.from('GET / HTTP/1.1\r\n\r\n')]],
  ['a header that does not decode', [OPENING, frame(HEADERS, END_HEADERS, 1, Buffer.of(0xff, 0x7f))]],
  ['a header that is cut short', [OPENING, frame(HEADERS, END_HEADERS, 1, Buffer.of(0, 9, 97))]],
  ['more padding than frame', [OPENING, frame(HEADERS, END_HEADERS | PADDED, 1, Buffer.of(9))]],
  ['data inside a header block', [OPENING, frame(HEADERS, 0, 1), frame(DATA, 0, 1)]],
  ['headers without end', [OPENING, frame(HEADERS, 0, 1), ...Array(8000).fill(frame(CONTINUATION, 0, 1))]],
  ['too large a frame', [OPENING, frame(DATA, 0, 1, Buffer.alloc(20_000))]],
])('a client that sends %s is dropped, and others are served', async (_, parts) => {
  const { socketPath, client } = await serve();
  const { socket } = dial(socketPath);
  socket.write(Buffer.concat(parts));
  await once(socket, 'close').catch(() => {});
  expect((await client.getConfig()).config).toEqual({ a: 'b' });
});
