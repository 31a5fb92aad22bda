import { PassThrough, Readable } from 'node:stream';
import hpack from 'hpack.js';
import { expect, test } from 'vitest';
import { AuthorityRewriter } from '../../src/agent/grpc/authority-rewriter.js';
import { eventStream } from '../../src/client/bbs/event-stream.js';
import { StreamResponse } from '../../src/client/bbs/stream-response.js';
import { encode } from '../../src/model/messages.js';
import { splitLines } from '../../src/platform/lines.js';
import { BodyRelay } from '../../src/router/http/body.js';
import { headLength, HttpFault, readRequestHead, readResponseHead } from '../../src/router/http/head.js';
import { bytesOf, chunkSize, chunksOf, damaged, damagedBytes, fuzz, outcomeOf } from './damage.js';

const head = (...lines) => [...lines, '', ''].join('\r\n');

async function collect(items) {
  const all = [];
  for await (const item of items) all.push(item);
  return all;
}

test.each([
  [
    'request',
    readRequestHead,
    head('POST /a?b HTTP/1.1', 'Host: shop.test:80', 'Content-Length: 3', 'X-A: b', 'Connection: x-a, close'),
    head('GET http://[::1]/ HTTP/1.1', 'Transfer-Encoding: chunked', 'X-Forwarded-For: a', 'Accept: */*'),
  ],
  ['response', readResponseHead, head('HTTP/1.1 200 OK', 'Transfer-Encoding: chunked', 'Set-Cookie: a=b')],
])("the router refuses a %s's head, or passes on only whole lines that frame nothing", (_, read, ...samples) =>
  fuzz(1500, damaged(...samples), async (text) => {
    const { value } = await outcomeOf(() => read(text.slice(0, headLength(text, 0))), HttpFault);
    if (!value) return;
    expect(value.fields.passed).toMatch(/^([^\s:]+:[^\r\n\0]*\r\n)*$/);
    expect(value.fields.passed).not.toMatch(/^(content-length|transfer-encoding|connection):/im);
    expect(value.target ?? '/').toMatch(/^\/[^ \r\n]*$/);
  }),
);

test('the router reads a chunked body alike however it arrives, and what it sends on reads the same', () => {
  function relayed(pieces, writesChunks) {
    const relay = new BodyRelay('chunked', writesChunks);
    return { text: pieces.map((piece) => relay.take(piece)).join(''), done: relay.done };
  }
  return fuzz(
    1000,
    damaged('3;x=y\r\nabc\r\nA\r\n01234\r\n789\r\n0\r\nSum: 1\r\n\r\nGET'),
    chunkSize,
    async (text, size) => {
      const whole = await outcomeOf(() => relayed([text], false), HttpFault);
      const split = await outcomeOf(() => relayed([relayed(chunksOf(text, size), true).text], false), HttpFault);
      expect(split).toEqual(whole);
    },
  );
});

function frame(type, flags, payload) {
  return Buffer.concat([Buffer.of(0, payload.length >> 8, payload.length & 255, type, flags, 0, 0, 0, 1), payload]);
}

test('HTTP/2 headers are rewritten alike however they arrive, or refused', () => {
  const compressor = hpack.compressor.create({ table: { size: 4096 } });
  const block = () => {
    const fields = { ':method': 'POST', ':authority': '/run/agent.sock', ':path': '/v1.Agent/GetNode', te: 'trailers' };
    compressor.write(Object.entries(fields).map(([name, value]) => ({ name, value })));
    return compressor.read();
  };
  const [first, second] = [block(), block()];
  const frames = Buffer.concat([
    frame(1, 0x8, Buffer.concat([Buffer.of(2), first.subarray(0, 9), Buffer.alloc(2)])),
    frame(9, 0x4, first.subarray(9)),
    frame(0, 0, Buffer.from('data')),
    frame(1, 0x5, second),
  ]);
  const rewritten = (chunks) => {
    const rewriter = new AuthorityRewriter();
    const all = [Buffer.from('PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n'), ...chunks];
    return Buffer.concat(all.flatMap((chunk) => [...rewriter.rewrite(chunk)])).toString('latin1');
  };
  expect(rewritten([frames]).match(/localhost/g)).toHaveLength(2);
  return fuzz(1000, damagedBytes(frames), chunkSize, async (bytes, size) => {
    expect(await outcomeOf(() => rewritten(chunksOf(bytes, size)))).toEqual(await outcomeOf(() => rewritten([bytes])));
  });
});

test("an event stream gives the same events however it arrives, or the client's own error", async () => {
  const data = Buffer.from(encode('TaskRemovedEvent', { task: { taskGuid: 'job' } })).toString('base64');
  const event = `id: 0\nevent: task_removed\ndata: ${data}\n\n: alive\n`;
  const start = ['HTTP/1.1 200 OK', 'Content-Type: text/event-stream'];
  const chunked = `${head(...start, 'Transfer-Encoding: chunked')}${event.length.toString(16)};\r\n${event}\r\n0\r\n\r\n`;
  async function eventsIn(chunks) {
    const socket = Object.assign(new PassThrough(), { setTimeout() {} });
    const response = new StreamResponse(Readable.from(chunks.map(bytesOf)).pipe(socket));
    return collect(eventStream(() => response.readHead(new URL('http://127.0.0.1')).then(() => response)));
  }
  expect(await eventsIn([chunked])).toMatchObject([{ data: { task: { taskGuid: 'job' } } }]);
  await fuzz(300, damaged(chunked, head(...start) + event), chunkSize, async (text, size) => {
    const ours = (chunks) => outcomeOf(() => eventsIn(chunks), /event stream|protobuf|answered|status|limit/);
    expect(await ours(chunksOf(text, size))).toEqual(await ours([text]));
  });
});

test('lines come out whole, even when a character is split between chunks', () =>
  fuzz(300, damagedBytes(Buffer.from('{"a":"größe 😀"}\n\n€\n')), chunkSize, async (bytes, size) => {
    const lines = new TextDecoder().decode(bytes).split('\n');
    expect(await collect(splitLines(chunksOf(bytes, size)))).toEqual(lines.at(-1) === '' ? lines.slice(0, -1) : lines);
  }));
