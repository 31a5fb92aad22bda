import fc from 'fast-check';
import { expect, test } from 'vitest';
import { copy, fromJSON, routesFrom, routeValue, toJSON } from '../../src/model/index.js';
import { compactRoutes } from '../../src/model/route-values.js';
import { messageSchemas, partialMessage, SEED } from './arbitraries.js';

/** As in Go, JSON compacts route values and shows empty routes as null, so those are put in their lasting form. */
function withLastingRoutes(value) {
  if (value?.$typeName === 'skep.bbs.ProtoRoutes' || value?.$typeName === 'skep.bbs.Routes') {
    value.routes = compactRoutes({ routes: { ...value.routes, some: Uint8Array.of(0x31) } }).routes;
  } else if (typeof value === 'object') {
    Object.values(value).forEach(withLastingRoutes);
  }
  return value;
}

test.each(messageSchemas.map((schema) => [schema.name, schema]))('%s survives JSON', (type, schema) => {
  const survives = fc.property(partialMessage(schema), (partial) => {
    const message = withLastingRoutes(copy(type, partial));
    expect(fromJSON(type, toJSON(type, message))).toEqual(message);
    const old = toJSON(type, message, { era: '2016' });
    expect(toJSON(type, fromJSON(type, old), { era: '2016' })).toBe(old);
  });
  fc.assert(survives, { seed: SEED, numRuns: 15 });
});

test.each([
  ['TimeoutAction', { timeoutMs: 5n }, '{"timeout_ms":5}'],
  ['DesiredLRPUpdate', { routes: { routes: {} } }, '{"routes":{}}'],
  ['DesiredLRPUpdate', { routes: routesFrom({}) }, '{"routes":{}}'],
  ['ActualLRPsRequest', {}, '{"domain":"","cell_id":"","process_guid":""}'],
  ['VolumeMount', {}, '{"driver":"","container_dir":"","mode":"","shared":null,"dedicated":null}'],
  ['CellPresence', {}, '{"cell_id":"","rep_address":"","zone":"","rep_url":"","annotations":{}}'],
  ['Error', { type: 28, message: '<\ud800>' }, '{"type":"Deadlock","message":"\\u003c\ufffd\\u003e"}'],
])("today's JSON of %s %o", (type, message, json) => {
  expect(toJSON(type, message)).toBe(json);
});

test.each([
  ['either key of the old start timeout', 'DesiredLRP', '{"start_timeout":7}', { deprecatedStartTimeoutS: 7 }],
  ['either key of the old start timeout', 'DesiredLRP', '{"deprecated_timeout_ns":7}', { deprecatedStartTimeoutS: 7 }],
  ['keys in any case', 'ActualLRPKey', '{"Process_GUID":"p"}', { processGuid: 'p' }],
  ['the last of a repeated key', 'ActualLRPKey', '{"index":1,"index":2}', { index: 2 }],
  ['past unknown keys', 'ActualLRPKey', '{"x":[{"y":"]\\"}"}],"index":2}', { index: 2 }],
  ['a byte-order mark and CRLF', 'ActualLRPKey', '\uFEFF{\r\n"index" : 2\r\n}\r\n', { index: 2 }],
  ['null as unset', 'RunAction', '{"path":null,"args":null}', { path: '', args: [] }],
  ['an enum by number', 'Task', '{"state":2}', { state: 2 }],
  ["Go's wrapper of routable", 'ActualLRP', '{"OptionalRoutable":{"routable":false}}', { routable: false }],
])('reads %s', (_, type, json, fields) => {
  expect(fromJSON(type, json)).toMatchObject(fields);
});

test.each([
  ['DesiredLRP', '{"instances":"3"}', 'instances must be a whole number'],
  ['DesiredLRP', '{"instances":1e3}', 'instances must be a whole number'],
  ['DesiredLRP', '{"ports":[80,-1]}', 'ports.1 must be a whole number from 0'],
  ['DesiredLRP', '{"action":{"run":{"args":"x"}}}', 'action.run.args must be a list'],
  ['Task', '{"created_at":9223372036854775808}', 'created_at must be a whole number'],
  ['Task', '{"state":"Done"}', 'state must be one of Invalid, Pending'],
  ['Task', '[]', 'the JSON must be an object'],
  ['Task', '{"domain":"d"} x', 'not valid JSON'],
  ['Task', '', 'not valid JSON'],
  ['Action', '{"try":{"action":'.repeat(5000) + '{}' + '}}'.repeat(5000), 'nesting is limited to 64'],
])('refuses bad JSON for %s (%#)', (type, json, why) => {
  expect(() => fromJSON(type, json)).toThrow(why);
});

test('the update strategy is the one enum that Go writes as a number', () => {
  expect(toJSON('DesiredLRP', fromJSON('DesiredLRP', '{"update_strategy":"RECREATE"}'))).toMatch(
    '"update_strategy":1}',
  );
});

test('route values are compacted as Go does it', () => {
  const compact = (text) => Buffer.from(compactRoutes({ routes: { r: Buffer.from(text) } }).routes.r).toString();
  expect(compact('{ "b": [1, 2.50, 1e3],\n "a": "x \\" <y>\u2028" }')).toBe(
    '{"b":[1,2.50,1e3],"a":"x \\" \\u003cy\\u003e\\u2028"}',
  );
  for (const text of ['', '{nope', '1 2', '\uFEFF1']) expect(() => compact(text)).toThrow('route "r" is not JSON');
  expect(() => compact('['.repeat(10_001) + ']'.repeat(10_001))).toThrow('nests too deep');
});

test('routes are made from plain values and read back', () => {
  const routes = routesFrom({ 'cf-router': [{ port: 80 }] });
  expect([routeValue(routes, 'cf-router'), routeValue(routes, 'toString')]).toEqual([[{ port: 80 }], undefined]);
});
