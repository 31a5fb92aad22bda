import { randomBytes } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { Duplex, PassThrough } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import { create, fromBinary } from '@bufbuild/protobuf';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { AttributeSchema, VersionedBlockSchema } from '../../src/plugin/generated/plugin_pb.js';
import { decodeGob, GobDecoder } from '../../src/plugin/gob/decoder.js';
import { GobEncoder } from '../../src/plugin/gob/encoder.js';
import { any, GobError, SelfEncoded } from '../../src/plugin/gob/types.js';
import { fromSchema } from '../../src/plugin/grpc/messages.js';
import { YamuxSession } from '../../src/plugin/netrpc/yamux.js';

const SEEDED = { seed: 20_160_411, numRuns: 3000 };
const lines = readFileSync(join(import.meta.dirname, '../recorded/plugin/gob-vectors.jsonl'), 'utf8')
  .trim()
  .split('\n');
const vectors = lines.map((line) => JSON.parse(line));
const marked = ($type, $value) => ({ $type, $value });

function withMarkers(value) {
  if (typeof value === 'bigint') return { $int: String(value) };
  if (typeof value === 'number' && !Number.isFinite(value)) return { $float: String(value) };
  if (value instanceof Uint8Array) return { $hex: Buffer.from(value).toString('hex') };
  if (value instanceof SelfEncoded) return { $gob: withMarkers(decodeGob(value.bytes, marked)) };
  if (Array.isArray(value)) return value.map(withMarkers);
  if (value === null || typeof value !== 'object') return value;
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, withMarkers(item)]));
}

test.each(vectors)('gob vector, in any chunking: $about', ({ hex, value, count }) => {
  const bytes = Buffer.from(hex, 'hex');
  for (const size of [1, 2, 3, 5, 7, 16, 61, 200, bytes.length]) {
    const [decoder, values] = [new GobDecoder(marked), []];
    for (let start = 0; start < bytes.length; start += size)
      values.push(...decoder.push(bytes.subarray(start, start + size)));
    expect(withMarkers(values)).toEqual(count ? value : [value]);
  }
});

test('gob carries any JSON value there and back', () => {
  const roundTrip = (text) =>
    void expect(JSON.stringify(decodeGob(new GobEncoder().encode([any, JSON.parse(text)])))).toBe(text);
  fc.assert(fc.property(fc.json(), roundTrip), { ...SEEDED, numRuns: 500 });
});

test('damaged gob ends in values or a gob error, in bounded memory', () => {
  const before = process.memoryUsage().rss;
  const damage = fc.array(fc.tuple(fc.nat(), fc.nat(255)), { minLength: 1, maxLength: 6 });
  const property = fc.property(fc.constantFrom(...vectors), damage, ({ hex }, edits) => {
    const bytes = Buffer.from(hex, 'hex');
    for (const [at, byte] of edits) bytes[at % bytes.length] = byte;
    try {
      new GobDecoder().push(bytes);
    } catch (error) {
      expect(error).toBeInstanceOf(GobError);
    }
  });
  fc.assert(property, SEEDED);
  expect(process.memoryUsage().rss - before).toBeLessThan(200e6);
  expect(() => new GobDecoder().push(Buffer.from('fc7fffffff', 'hex'))).toThrow('256 MiB');
});

test('yamux holds a writer back until its reader reads', async () => {
  const [up, down] = [new PassThrough(), new PassThrough()];
  const client = new YamuxSession(Duplex.from({ readable: down, writable: up }), 'client', () => {});
  const accepted = new Promise(
    (resolve) => new YamuxSession(Duplex.from({ readable: up, writable: down }), 'server', resolve),
  );
  const data = randomBytes(3_000_000);
  client.open().end(data);
  const stream = await accepted;
  for (let turn = 0; turn < 10; turn++) await client.ping();
  expect(stream.readableLength).toBe(256 * 1024);
  expect((await buffer(stream)).equals(data)).toBe(true);
});

test('random yamux frames end the session cleanly, with no stream holding more than its window', async () => {
  const length = fc.oneof(fc.nat(40), fc.nat(200_000), fc.nat(2 ** 31));
  const frame = fc
    .tuple(fc.nat(4), fc.nat(15), fc.constantFrom(0, 1, 1, 1, 2, 3, 3), length)
    .map(([type, flags, id, size]) => {
      const bytes = Buffer.alloc(12 + (type === 0 ? Math.min(size, 200_000) : 0));
      bytes.writeUInt32BE((type << 16) | flags);
      bytes.writeUInt32BE(id, 4);
      bytes.writeUInt32BE(size, 8);
      return bytes;
    });
  const property = fc.asyncProperty(fc.array(frame, { maxLength: 20 }), async (frames) => {
    const socket = new Duplex({ read() {}, write: (_chunk, _encoding, done) => done() });
    const streams = [];
    const session = new YamuxSession(socket, 'server', (stream) => streams.push(stream));
    for (const bytes of [...frames, null]) socket.push(bytes);
    expect((await session.closed).message).toMatch(/^yamux: |^the connection closed/);
    expect(streams.every((stream) => stream.destroyed && stream.readableLength <= 272 * 1024)).toBe(true);
  });
  await fc.assert(property, { ...SEEDED, numRuns: 1000 });
});

test("an attribute's field 10 is nested attributes in protocol 6 and a flag in protocol 5", () => {
  const field = (tag, ...parts) => Buffer.concat([Buffer.of(tag, Buffer.concat(parts).length), ...parts]);
  const plain = (name) => [field(0x0a, Buffer.from(name)), field(0x12, Buffer.from('"bool"'))];
  const nested = [field(0x0a, Buffer.from('outer')), field(0x52, field(0x0a, ...plain('inner')), Buffer.of(0x18, 2))];
  const attributes = [nested, [...plain('flagged'), Buffer.of(0x50, 1)]].map((parts) =>
    fromBinary(AttributeSchema, Buffer.concat(parts)),
  );
  expect(fromSchema(create(VersionedBlockSchema, { block: { attributes } })).attributes).toMatchObject({
    outer: { type: ['list', ['object', { inner: 'bool' }]] },
    flagged: { type: 'bool' },
  });
});
