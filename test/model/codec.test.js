import * as reference from '@bufbuild/protobuf';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { attempt, BbsError, copy, create, decode, encode, equals, run, validate } from '../../src/model/index.js';
import { skimmer } from '../../src/model/messages.js';
import { messageSchemas, partialMessage, SEED } from './arbitraries.js';

const hexOf = (type, message) => Buffer.from(encode(type, message)).toString('hex');
const fromHex = (type, hex) => decode(type, Buffer.from(hex, 'hex'));

describe.each(messageSchemas.map((schema) => [schema.name, schema]))('%s', (type, schema) => {
  test('agrees with @bufbuild/protobuf in both directions', () => {
    const agrees = fc.property(partialMessage(schema), (partial) => {
      const wanted = reference.create(schema, partial);
      const bytes = encode(type, partial);
      expect(create(type, partial)).toEqual(wanted);
      expect(decode(type, bytes)).toEqual(wanted);
      expect(decode(type, reference.toBinary(schema, wanted))).toEqual(wanted);
      expect(bytes.length).toBe(reference.toBinary(schema, wanted).length);
    });
    fc.assert(agrees, { seed: SEED, numRuns: 15 });
  });
});

test('damaged bytes give a message that can be checked and encoded, or a BbsError', () => {
  const samples = messageSchemas
    .filter(({ name }) => name.endsWith('Request'))
    .map((schema) => partialMessage(schema).map((message) => [schema.name, encode(schema.name, message)]));
  const edits = fc.array(fc.tuple(fc.nat(), fc.nat(255)), { maxLength: 3 });
  const survives = fc.property(fc.oneof(...samples), edits, fc.nat(3), ([type, bytes], changes, cut) => {
    for (const [at, byte] of changes) bytes[at % bytes.length] = byte;
    let message;
    try {
      message = decode(type, bytes.subarray(0, bytes.length - cut));
    } catch (error) {
      return void expect(error).toBeInstanceOf(BbsError);
    }
    validate(type, message);
    expect(equals(type, copy(type, message), message)).toBe(true);
  });
  fc.assert(survives, { seed: SEED, numRuns: 2000 });
});

test.each([
  ['ActualLRP', ['actualLrpKey', 'state', 'routable', 'metricTags']],
  ['DesiredLRP', ['processGuid', 'instances', 'volumeMounts', 'policy']],
])('skimming %s gives and refuses what decoding it does', (type, names) => {
  const skim = skimmer(type, names);
  const outcomeOf = (read) => {
    try {
      const message = read();
      return names.map((name) => message[name]);
    } catch (error) {
      return [error.type, error.message];
    }
  };
  const messages = partialMessage(messageSchemas.find(({ name }) => name === type));
  const edits = fc.array(fc.array(fc.tuple(fc.nat(), fc.nat(255)), { maxLength: 2 }), { minLength: 20 });
  const agrees = fc.property(messages, edits, (message, variants) => {
    const clean = encode(type, message);
    for (const changes of variants) {
      const bytes = clean.slice();
      for (const [at, byte] of changes) bytes[at % bytes.length] = byte;
      expect(outcomeOf(() => skim(bytes))).toEqual(outcomeOf(() => decode(type, bytes)));
    }
  });
  fc.assert(agrees, { seed: SEED, numRuns: 60 });
});

test.each([
  ['a nested message that is never absent', 'ActualLRP', {}, '0a0012001a004a00'],
  ['an explicit zero', 'DesiredLRPUpdate', { instances: 0, annotation: '', routes: {} }, '080012001a00'],
  ['ports, unpacked', 'SecurityGroupRule', { ports: [1, 2] }, '18011802'],
  ['an empty key and value', 'Network', { properties: { '': '' } }, '0a040a001200'],
  [
    'keys in the order of UTF-8',
    'Network',
    { properties: { '😀': '', '\uff5e': '' } },
    '0a070a03efbd9e12000a080a04f09f98801200',
  ],
  ['numeric keys in the order of text', 'Network', { properties: { 9: '', 10: '' } }, '0a060a02313012000a050a01391200'],
  ['a plain number for 64 bits', 'TimeoutAction', { timeoutMs: 1000 }, '20e807'],
])('writes %s', (_, type, message, hex) => {
  expect(hexOf(type, message)).toBe(hex);
});

test.each([127, 128, 16_383, 16_384, 2 ** 21 - 4, 2 ** 21])(
  'a text of %i bytes inside a message survives',
  (length) => {
    const name = 'x'.repeat(length - 2) + 'é';
    const action = copy('RunAction', { env: [{ name, value: 'after' }], user: 'last' });
    expect([action.env[0].name === name, action.env[0].value, action.user]).toEqual([true, 'after', 'last']);
  },
);

test.each([
  ['ActualLRPKey', { index: 2 ** 31 }, 'index must be a whole number from -2147483648 to 2147483647, not 2147483648'],
  ['ActualLRPKey', { index: 1.5 }, 'index must be a whole number'],
  ['ActualLRPKey', { domain: 7 }, 'domain must be a string, not 7'],
  ['ActualLRP', { since: 2 ** 60 }, 'since must be a whole number'],
  ['ResourceLimits', { nofile: -1n }, 'nofile must be a whole number from 0'],
  ['RunAction', { args: 'secret' }, 'args must be an array, not this string'],
  ['SerialAction', { actions: [null] }, 'actions must be an object, not null'],
  ['Nonsense', {}, 'there is no BBS message named Nonsense'],
])('refuses to encode %s %o', (type, message, why) => {
  expect(() => encode(type, message)).toThrow(why);
});

test.each([
  ['a varint for a string', '0801'],
  ['a string for a varint', '120178'],
  ['field number 0', '0001'],
  ['an endless varint', 'ffffffffffffffffffffff'],
  ['a lone end-group tag', '1c'],
  ['an unfinished group', '1b'],
  ['wire type 7', '1f'],
  ['a length past the end', '0affffffff0f'],
  ['a length beyond 32 bits', '0a808080801000'],
  ['a short fixed64', '190102'],
])('refuses to decode %s', (_, hex) => {
  expect(() => fromHex('UpsertDomainRequest', hex)).toThrow(
    expect.objectContaining({ type: 'InvalidProtobufMessage' }),
  );
});

test('a field may not run past the message that holds it', () => {
  expect(() => fromHex('RetireActualLRPRequest', '0a020a03616263')).toThrow('ends in the middle of a field');
});

test('skips unknown fields of every wire type', () => {
  const unknown = 'a00601' + 'aa060178' + 'b1060102030405060708' + 'bd0601020304' + '1b2308011c1c';
  expect(fromHex('UpsertDomainRequest', `${unknown}1005`).ttl).toBe(5);
});

test('a map key __proto__ is an entry like any other', () => {
  const metricTags = JSON.parse('{"__proto__":{"static":"a"}}');
  const read = copy('DesiredLRPUpdate', create('DesiredLRPUpdate', { metricTags })).metricTags;
  expect(Object.entries(read)).toMatchObject([['__proto__', { static: 'a' }]]);
  expect(Object.getPrototypeOf(read)).toBe(Object.prototype);
});

test('actions nest 64 deep, in whatever message, and no deeper', () => {
  const nested = (levels) => (levels === 1 ? run({ path: 'x', user: 'u' }) : attempt(nested(levels - 1)));
  const event = (levels) => ({ before: { taskDefinition: { action: nested(levels) } } });
  expect(copy('TaskChangedEvent', event(64)).before.taskDefinition.action).toEqual(nested(64));
  expect(validate('Action', nested(64))).toBeUndefined();
  expect(() => copy('TaskChangedEvent', event(65))).toThrow('nesting is limited to 64 levels');
  expect(() => copy('Action', nested(65))).toThrow('nesting is limited to 64 levels');
  expect(validate('Action', nested(65)).message).toMatch('nesting is limited to 64 levels');
});

test('a request cannot unfold into millions of objects, though a response may be long', () => {
  const many = Array(200_001).fill({});
  expect(() => copy('DesireLRPRequest', { desiredLrp: { egressRules: many } })).toThrow('limited to 200000');
  expect(copy('CellsResponse', { cells: many }).cells.length).toBe(many.length);
});
