import { describe, expect, test } from 'vitest';
import { describeDiagnostic } from '../../src/plugin/diagnostics.js';
import { defineProvider, defineProvisioner, field, serve, UNKNOWN, validators } from '../../src/plugin/index.js';
import { ProviderSession } from '../../src/plugin/sdk/provider-session.js';
import { toSchema } from '../../src/plugin/serve/schema-messages.js';

const HANDLERS = { create: () => ({ id: 'a' }), delete() {} };
const resource = (schema, more) => defineProvider().resource('a_b', { schema, ...HANDLERS, ...more });
const sessionOf = (schema, more, protocol = 6) => new ProviderSession(resource(schema, more), protocol);
const fn = (more) => defineProvider().function('f', { parameters: {}, returns: field.bool(), call() {}, ...more });
const TYPO = { required: true, sensitve: true };

describe('a definition is refused', () => {
  test.for([
    ['a_b.x', () => resource({ x: field.string(TYPO) })],
    ['a_b.x[*]', () => resource({ x: field.list(field.string(TYPO)) })],
    ['a_b.x[*].y', () => resource({ x: field.map(field.object({ y: field.bool(TYPO) })) })],
    ['a_b.x.y', () => resource({ x: field.nestedSet({ y: field.number(TYPO) }) })],
    ['a_b.x', () => resource({ x: field.blockList({}, TYPO) })],
    ['a_b', () => resource({}, { sensitve: true })],
    ['a_b.identity', () => resource({}, { identity: { schema: {}, sensitve: true } })],
    ['a_b', () => defineProvider().dataSource('a_b', { schema: {}, read() {}, sensitve: true })],
    ['a_b', () => defineProvider().ephemeralResource('a_b', { schema: {}, open() {}, sensitve: true })],
    ['f', () => fn({ sensitve: true })],
    ['f.x', () => fn({ variadic: { x: field.string(TYPO) } })],
    ['f.returns', () => fn({ returns: field.string(TYPO) })],
    ['provider', () => defineProvider({ sensitve: true })],
    ['provisioner', () => defineProvisioner({ schema: {}, apply() {}, sensitve: true })],
    ['serve', () => serve({ provider: defineProvider(), sensitve: true })],
  ])('for an unknown option in %s', async ([owner, define]) => {
    await expect(async () => define()).rejects.toThrow(`${owner}: "sensitve" is not an option here`);
  });

  const writeOnly = field.string({ writeOnly: true });
  test.for([
    ['"sensitive" is not an option', { x: field.block({}, { sensitive: true }) }],
    ['sensitive must be true or false', { x: field.string({ sensitive: 'no' }) }],
    ['the options must be an object', { x: field.string('sensitive') }],
    ['make it with one of', { x: field.list({ required: true }) }],
    ['conflictsWith names "z"', { x: field.string({ conflictsWith: ['z'] }) }],
    ['nothing in them can be dynamic', { x: field.nestedList({ y: field.dynamic() }) }],
    ['use field.object here', { x: field.list(field.nested({})) }],
    ['a block can only be', { x: field.nested({ y: field.block({}) }) }],
    ['can be write-only', { x: field.object({ y: writeOnly }) }],
    ['can be write-only', { x: field.blockSet({ y: field.nested({ z: writeOnly }) }) }],
    ['cannot be computed or replace', { x: field.string({ writeOnly: true, replace: true }) }],
    ['cannot hold a secret', { x: writeOnly }, { identity: { schema: { x: field.string() } } }],
    ['needs an `of` function', {}, { identity: { schema: { x: field.string() } } }],
  ])('with "%s"', ([message, schema, more]) => {
    expect(() => resource(schema, more)).toThrow(message);
  });
});

test('a definition may be an instance of a class, and the parts of a plain value may have any name', () => {
  class Thing {
    schema = { x: field.list(field.object({ camelCase: field.string() })) };
    cache = new Map();
    create() {}
    delete() {}
  }
  expect(() => defineProvider().resource('a_b', new Thing())).not.toThrow();
});

test("only a configurable object's type lists optional parts, and only for a host that reads them", () => {
  const parts = { a: field.string({ required: true }), b: field.string() };
  const fields = { set: field.object(parts), computed: field.object(parts, { computed: true }) };
  const typesFor = (optionalParts) =>
    toSchema(fields, {}, { protocol: 5, optionalParts }).block.attributes.map(({ typeJson }) =>
      JSON.parse(Buffer.from(typeJson)),
    );
  const plain = ['object', { a: 'string', b: 'string' }];
  expect([typesFor(true), typesFor(false)]).toEqual([
    [[...plain, ['b']], plain],
    [plain, plain],
  ]);
});

test.for([
  [validators.oneOf('a', 1), 'a', 'b', 'must be one of "a", 1'],
  [validators.noneOf('a'), 'b', 'a', 'must be none of "a"'],
  [validators.between(1, 2), 2n, 3n, 'must be from 1 to 2'],
  [validators.atLeast(1), 1, 0, 'must be at least 1'],
  [validators.atMost(1), 1, 2, 'must be at most 1'],
  [validators.integer(), 1, 1.5, 'must be a whole number'],
  [validators.length(0, 1), '🐝', 'ab', 'must have at most 1 character'],
  [validators.length(2), { a: 1, b: 2 }, [1], 'must have at least 2 elements'],
  [validators.matches(/a/g), 'ba', 'b', 'must match /a/g'],
  [
    validators.unique(),
    [{ a: 1 }, { a: 2 }],
    [{ a: 1 }, { a: 1 }],
    'must hold nothing twice, and element 1 repeats an earlier one',
  ],
  [validators.all(validators.integer(), validators.atMost(1)), 1, 1.5, 'must be a whole number, and must be at most 1'],
  [validators.any(validators.oneOf(0), validators.atLeast(9)), 0, 1, 'must be one of 0, or must be at least 9'],
])('validator %#', ([validate, good, bad, message]) => {
  expect([good, good, bad].map((value) => validate(value))).toEqual([undefined, undefined, message]);
});

test.for([
  [{ conflictsWith: ['b'] }, { a: '1', b: [{}] }, 'a: cannot be set together with b'],
  [{ conflictsWith: ['b'], default: '1' }, { b: [{}] }, ''],
  [{ conflictsWith: ['b'] }, { a: UNKNOWN, b: [{}] }, ''],
  [{ alsoRequires: ['b'] }, { a: '1', b: [] }, 'a: needs b to be set too'],
  [{ exactlyOneOf: ['b'] }, {}, 'a: set exactly one of a, b'],
  [{ exactlyOneOf: ['b'] }, { a: '1', b: [{}] }, 'a: set exactly one of a, b'],
  [{ exactlyOneOf: ['b'] }, { a: UNKNOWN }, ''],
  [{ atLeastOneOf: ['b'] }, {}, 'a: set at least one of a, b'],
  [{ atLeastOneOf: ['b'] }, { a: '1', b: [{}] }, ''],
  [{ writeOnly: true }, { a: UNKNOWN }, 'a: is write-only, which needs Terraform or OpenTofu 1.11 or later'],
  [{ writeOnly: true }, {}, ''],
])('%o with %o, from a host without write-only values', async ([options, config, problem]) => {
  const session = sessionOf({ a: field.string(options), b: field.blockList({}) });
  const found = await session
    .start()
    .validate(session.resource('a_b').definition, config, { protocol: 5, writeOnly: false });
  expect(found.map(describeDiagnostic).join()).toBe(problem);
});

test.for([
  [field.bigint(), 1.5, 'x: the value that the provider returned must be a whole number'],
  [field.map(field.string()), new Map(), 'x: the value that the provider returned must be plain data, not a Map'],
  [field.dynamic(), { at: new Date() }, 'x.at: the value that the provider returned must be plain data, not a Date'],
  [
    field.nestedMap({ y: field.bool() }),
    { k: { y: 'z' } },
    'x.k.y: the value that the provider returned must be true or false',
  ],
])('a wrong result %# names its attribute, from any handler', async ([x, value, problem]) => {
  const give = () => ({ id: 'a', x: value });
  const session = sessionOf(
    { x },
    { read: give, import: give, version: 1, upgrade: give, movedFrom: { a_c: give } },
  ).resource('a_b');
  const calls = [
    session.read({ id: 'a', x: null }),
    session.import('a'),
    session.upgrade({}, 0),
    session.move({}, { type: 'a_c' }),
  ];
  for (const { diagnostics } of await Promise.all(calls))
    expect(diagnostics.map(describeDiagnostic)).toEqual([problem]);
});

test('an attribute that has become write-only leaves the stored state', async () => {
  const session = sessionOf({ x: field.string({ writeOnly: true }) }).resource('a_b');
  expect((await session.upgrade({ id: 'a', x: 'secret' }, 0)).value).toEqual({ id: 'a', x: null });
});

test("an imported object's spelt-out default is no change", async () => {
  const session = sessionOf({ x: field.object({ y: field.number({ default: 1 }) }) }).resource('a_b');
  const prior = { id: 'a', x: { y: 1 } };
  expect((await session.plan(prior, { x: { y: null } })).value).toEqual({ planned: prior, replacedBy: [] });
});

test('an identity is upgraded from an earlier version, and refused from a later one', async () => {
  const definition = { schema: { id: field.string() }, version: 1, upgrade: ({ name }) => ({ id: name }) };
  const { identity } = sessionOf({}, { identity: definition }).resource('a_b');
  expect((await identity.upgrade({ name: 'a' }, 0)).value).toEqual({ id: 'a' });
  expect((await identity.upgrade({}, 2)).diagnostics[0].summary).toContain('stored by a newer provider');
  expect((await identity.of({ id: 'a' }, null)).value).toEqual({ id: 'a' });
});

test('a move from a type that is not listed names those that are', async () => {
  const session = sessionOf({}, { movedFrom: { a_c: () => ({}) } }).resource('a_b');
  const { diagnostics } = await session.move({ id: 'a' }, { type: 'constructor' });
  expect(diagnostics[0].summary).toBe('a_b cannot be moved from constructor, only from a_c');
});

test("an ephemeral resource stays unopened while the provider's settings are unknown", async () => {
  const provider = defineProvider({ schema: { url: field.string() } }).ephemeralResource('a_b', {
    schema: { token: field.string({ computed: true }) },
    open: () => ({ token: 'opened' }),
  });
  const session = new ProviderSession(provider, 6);
  await session.configure({ url: UNKNOWN });
  expect(await session.ephemeralResource('a_b').open({})).toMatchObject({
    value: { values: { token: UNKNOWN }, key: '' },
    diagnostics: [{ severity: 'warning' }],
  });
});
