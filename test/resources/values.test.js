import { expect, test } from 'vitest';
import { excerpts } from '../../src/cli/resources/excerpts.js';
import { withIgnoredChanges } from '../../src/plugin/host/ignore-changes.js';
import { withoutWriteOnly, writeOnlyValues } from '../../src/plugin/values/attributes.js';
import { holdsSensitive } from '../../src/plugin/values/schema.js';
import { pruned } from '../../src/server/resources/host/pruned.js';
import { Turns } from '../../src/server/resources/turns.js';
import { fitOf } from '../../src/server/resources/types.js';

const STRINGS = ['list', 'string'];
const RULE = ['object', { port: 'number' }];

test.for([
  ['number', 'string', 'yes'],
  ['string', 'number', 'maybe'],
  ['bool', 'number', 'no'],
  [STRINGS, 'string', 'no'],
  [STRINGS, ['set', 'string'], 'yes'],
  [STRINGS, ['map', 'string'], 'no'],
  [['map', 'string'], STRINGS, 'no'],
  [['list', STRINGS], STRINGS, 'no'],
  [RULE, ['list', RULE], 'yes'],
  [['list', RULE], RULE, 'yes'],
  [RULE, ['object', { host: 'string' }], 'no'],
  [RULE, 'dynamic', 'yes'],
])('whether %j fits %j: %s', ([given, wanted, fit]) => {
  expect(fitOf(given, wanted)).toBe(fit);
});

test('of two long values, every difference is shown and little else', () => {
  const long = (first, second) => `${'a'.repeat(500)}${first}${'b'.repeat(150)}${second}${'😀'.repeat(500)}`;
  const [after, before] = excerpts(long('1', '2'), long('3', '4'));
  expect([after, before]).toEqual([
    expect.stringMatching(/^…a{30}1b{150}2😀{30}…$/u),
    expect.stringMatching(/^…a{30}3b{150}4😀{30}…$/u),
  ]);
  expect(excerpts(`${'a'.repeat(200)}!`, 'a'.repeat(200))).toEqual([`…${'a'.repeat(30)}!`, `…${'a'.repeat(30)}`]);
});

const optional = (type, more) => ({ type, optional: true, ...more });
const list = (attributes, blocks = {}) => ({ attributes, blocks, nesting: 'list' });
const SCHEMA = list(
  { tags: optional(['map', 'string']), size: optional('number') },
  { user: list({ name: optional('string'), uid: { type: 'number' }, pin: optional('string', { writeOnly: true }) }) },
);
const user = (name, uid = null, pin = null) => [{ name, uid, pin }];
const CONFIG = { tags: { own: 'new', gone: 'new' }, size: 2, user: user('new', null, 'secret') };
const PRIOR = { tags: { own: 'old', added: 'old' }, size: 1, user: user('old', 7) };

test.for([
  ['size', { size: 1 }],
  ['tags', { tags: PRIOR.tags }],
  ['tags.added', { tags: { ...CONFIG.tags, added: 'old' } }],
  ['tags.gone', { tags: { own: 'new' } }],
  ['user', { user: user('old') }],
  ['user.0.name', { user: user('old', null, 'secret') }],
  ['user.name', { user: user('old', null, 'secret') }],
  ['user.1.name', {}],
  ['user.0.pin', {}],
])('ignoring changes of %s', ([path, difference]) => {
  expect(withIgnoredChanges([path.split('.')], SCHEMA, CONFIG, PRIOR)).toEqual({ ...CONFIG, ...difference });
});

test('write-only values are found and dropped within blocks, however those are written', () => {
  expect(withoutWriteOnly(SCHEMA, CONFIG)).toEqual({ ...CONFIG, user: user('new') });
  expect([CONFIG, { user: { pin: 'secret' } }].flatMap((one) => writeOnlyValues(SCHEMA, one))).toEqual([
    'secret',
    'secret',
  ]);
});

test('a deep schema is cut short, and still says what is secret', () => {
  const deep = (depth, leaf) =>
    depth === 0 ? list({ leaf }) : list({}, { a: deep(depth - 1, leaf), b: deep(depth - 1, leaf) });
  const short = pruned(deep(12, optional('string', { sensitive: true })));
  expect([JSON.stringify(short).length < 10_000, holdsSensitive(short, 'a')]).toEqual([true, true]);
  const config = [...'aaaaaa'].reduce((inner, name) => ({ [name]: inner }), { leaf: 'secret' });
  expect(writeOnlyValues(pruned(deep(6, optional('string', { writeOnly: true }))), config)).toEqual(['secret']);
});

test('work takes turns, and what hangs gives its turn up', async () => {
  const { signal } = new AbortController();
  const [patient, hasty, steps] = [new Turns(1, 60_000), new Turns(1, 1), []];
  const work = async () => (steps.push('begin'), await new Promise(setImmediate), steps.push('end'));
  await Promise.all([patient.take(signal, work), patient.take(signal, work)]);
  expect(steps).toEqual(['begin', 'end', 'begin', 'end']);
  void hasty.take(signal, () => new Promise(() => {}));
  expect(await hasty.take(signal, async () => 'done')).toBe('done');
});
