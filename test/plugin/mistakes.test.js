import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { describeDiagnostic } from '../../src/plugin/diagnostics.js';
import { defineProvider, defineProvisioner, field, serve, UNKNOWN } from '../../src/plugin/index.js';
import { ProviderSession } from '../../src/plugin/sdk/provider-session.js';
import { toSchema } from '../../src/plugin/serve/schema-messages.js';

const BASE = { schema: {}, create: () => ({ id: 'a' }), delete() {} };
const resource = (more) => defineProvider().resource('a_b', { ...BASE, ...more });
const sessionOf = (more) => new ProviderSession(resource(more), 6);
const said = ({ diagnostics }) => diagnostics.map(describeDiagnostic).join('\n');
const fail = (thrown) => {
  throw thrown;
};

function captureLog() {
  const write = vi.spyOn(process.stderr, 'write').mockReturnValue(true);
  onTestFinished(() => write.mockRestore());
  return () => write.mock.calls.join();
}

describe("a definition's own keys", () => {
  test.for(['idFor', 'createClient', 'reads', 'updat', 'identity', 'description', 'deprecated', 'movedFrom'])(
    'a handler calls a helper named %s through this',
    async (name) => {
      const create = new Function(`return { id: this.${name}() + this.suffix }`);
      const session = sessionOf({ create, suffix: 'b', [name]: () => 'a' }).resource('a_b');
      expect(await session.apply(null, { id: UNKNOWN })).toEqual({ value: { id: 'ab' }, diagnostics: [] });
      expect(session.identity).toBeUndefined();
      const { block } = toSchema(session.fields, session.definition, { protocol: 6 });
      expect(block).toMatchObject({ description: undefined, deprecated: false });
    },
  );

  test.for([
    { type: 'a_b', stable: true, cache: new Map(), default: {} },
    { load() {}, readAll() {}, validateId() {} },
    { ready: false, plans: ['free'], updated: 0 },
    { read() {}, reads() {} },
  ])('%o may be for code outside it', async (own) => {
    expect(() => resource(own)).not.toThrow();
    expect(() => defineProvider(own).dataSource('a_b', { schema: {}, read() {}, ...own })).not.toThrow();
    expect(() => defineProvisioner({ schema: {}, apply() {}, ...own })).not.toThrow();
    await expect(serve(own)).rejects.toThrow('serve needs a provider');
  });

  test.for([
    ['updat', 'update', () => {}],
    ['Update', 'update', (client) => client.Update()],
    ['raed', 'read', () => {}],
    ['imports', 'import', () => {}],
    ['valedate', 'validate', () => {}],
    ['moved_from', 'movedFrom', {}],
    ['verison', 'version', 1],
  ])('%s is taken for a misspelt %s', ([typed, meant, value]) => {
    const problem = `a_b: "${typed}" is not an option here; did you mean "${meant}"?`;
    expect(() => resource({ [typed]: value })).toThrow(problem);
    const inherited = Object.assign(Object.create({ [typed]: value }), BASE);
    expect(() => defineProvider().resource('a_b', inherited)).toThrow(problem);
  });

  test("a class's misspelt handler is refused, and a method that only a private one calls is not", () => {
    class Thing {
      schema = {};
      create() {
        return this.#wait();
      }
      delete() {}
      #wait() {
        return this.ready();
      }
      ready() {}
    }
    class Misspelt extends Thing {
      updte() {}
    }
    expect(() => defineProvider().resource('a_b', new Thing())).not.toThrow();
    expect(() => defineProvider().resource('a_b', new Misspelt())).toThrow('did you mean "update"?');
  });

  test('an ephemeral resource has only those that its functions use', () => {
    const define = (open) => defineProvider().ephemeralResource('a_b', { schema: {}, open, release() {} });
    expect(() => define(() => {})).toThrow('"release" is not an option here');
    expect(() => define(new Function('this.release()'))).not.toThrow();
  });
});

describe('a secret', () => {
  const SECRET = 'hunter "2"';
  const secret = field.string({ sensitive: true });
  const quote = (given) => fail(new Error(`refused ${JSON.stringify(given)}`, { cause: `${SECRET} is weak` }));

  test.for([
    [field.string({ writeOnly: true }), SECRET],
    [field.list(secret), [SECRET]],
    [field.map(field.string(), { sensitive: true }), { k: SECRET }],
    [field.blockList({ y: field.nested({ z: secret }) }), [{ y: { z: SECRET } }]],
    [field.dynamic({ sensitive: true }), { type: ['list', 'string'], value: [SECRET] }],
  ])('%# is masked in the errors, warnings and log of a handler that quotes it', async ([x, value]) => {
    const log = captureLog();
    const create = (config, { warn }) => {
      warn(`sent ?x=${encodeURIComponent(SECRET)}`);
      quote(config);
    };
    const session = sessionOf({ schema: { x, name: field.string() }, create, version: 1, upgrade: quote });
    const config = { id: null, name: 'string', x: value };
    const created = said(await session.resource('a_b').apply(null, config, config));
    const upgraded = said(await session.resource('a_b').upgrade(config, 0));
    expect(created).toMatch(/^sent \?x=\(sensitive value\)\nrefused .*"name":"string".*: \(sensitive value\) is weak$/);
    expect(log()).toContain('refused');
    expect(created + upgraded + log()).not.toContain('hunter');
  });

  test("among the provider's settings is masked in every later call", async () => {
    captureLog();
    const provider = defineProvider({ schema: { token: secret }, configure: (settings) => settings });
    const session = new ProviderSession(provider.resource('a_b', { ...BASE, read: (_, c) => quote(c.client) }), 6);
    await session.configure({ token: SECRET });
    expect(said(await session.resource('a_b').read({ id: 'a' }))).toBe(
      'refused {"token":"(sensitive value)"}: (sensitive value) is weak',
    );
  });

  test('that a handler saved is masked in its error', async () => {
    captureLog();
    const create = (_, { save }) => quote(save({ id: 'a', x: SECRET }));
    const session = sessionOf({ schema: { x: field.string({ computed: true, sensitive: true }) }, create });
    expect(said(await session.resource('a_b').apply(null, { id: UNKNOWN, x: UNKNOWN }))).not.toContain('hunter');
  });

  test("is masked in a validator's message", async () => {
    const session = sessionOf({ schema: { x: field.string({ sensitive: true, validate: (x) => `${x} is weak` }) } });
    const diagnostics = await session.start().validate(session.resource('a_b').definition, { x: SECRET });
    expect(said({ diagnostics })).toBe('x: (sensitive value) is weak');
  });

  test('is refused where Terraform would show it', () => {
    const identity = { schema: { x: field.list(field.string()) } };
    expect(() => resource({ schema: { x: field.list(secret) }, identity })).toThrow('cannot hold a secret');
    for (const returns of [secret, field.object({ x: secret })])
      expect(() => defineProvider().function('f', { parameters: {}, returns, call() {} })).toThrow(
        "f.returns: Terraform cannot hide a function's result",
      );
  });
});

describe('an error names its cause', () => {
  const refused = new AggregateError([new Error('ECONNREFUSED ::1'), new Error('ECONNREFUSED 127.0.0.1')]);
  const circular = new Error('again');
  circular.cause = circular;
  test.for([
    ['denied', () => fail({ status: 403, message: 'denied' })],
    ['an object with no message was thrown (status 403)', () => fail({ status: 403, headers: { key: 'k' } })],
    [
      'cannot create: fetch failed: ECONNREFUSED ::1; ECONNREFUSED 127.0.0.1',
      () => fail(new Error('cannot create', { cause: new TypeError('fetch failed', { cause: refused }) })),
    ],
    ['quota exceeded', () => fail({ toString: () => 'quota exceeded' })],
    ['again', () => fail(circular)],
    ['the provider returned a string in place of attributes', () => 'a'],
    ['the provider returned an array in place of attributes', () => [{ id: 'a' }]],
  ])('%s', async ([problem, create]) => {
    captureLog();
    expect(said(await sessionOf({ create }).resource('a_b').apply(null, { id: null }))).toBe(problem);
  });

  const validating = (validate) => ({ schema: { x: field.string({ validate }) } });
  const wrong = "x: the provider's validator must return a message or nothing, and returned";
  test.for([
    [`${wrong} a Promise`, validating(async () => fail(new Error('late')))],
    [`${wrong} a boolean`, validating(() => true)],
    ['x: Invalid URL', validating((x) => void new URL(x))],
    ['', validating(() => false)],
    [
      "the provider's validate returned a string, which refuses nothing: it must throw",
      { ...validating(), validate: () => 'x is wrong' },
    ],
  ])('of a validator: "%s"', async ([problem, more]) => {
    const session = sessionOf(more);
    const diagnostics = await session.start().validate(session.resource('a_b').definition, { x: 'a' });
    expect(said({ diagnostics })).toBe(problem);
  });
});
