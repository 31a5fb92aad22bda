import { isIP } from 'node:net';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { formatJoinToken, grantIn, grantUri, parseJoinToken } from '../../src/api/identity-names.js';
import { NodeRuleError } from '../../src/api/nodes/faults.js';
import { applyPatches } from '../../src/api/nodes/json-patch.js';
import { formatQuantity, parseQuantity } from '../../src/api/nodes/quantity.js';
import { checkCron } from '../../src/manifest/cron-line.js';
import { timesOf } from '../../src/manifest/cron.js';
import { readManifest } from '../../src/manifest/read.js';
import { parseDurationMs, parseSizeMb } from '../../src/manifest/units.js';
import { BbsError } from '../../src/model/errors.js';
import { isCidr, parseIp } from '../../src/model/go/ip.js';
import { isAbsoluteUrl } from '../../src/model/go/url.js';
import { fromJSON, toJSON } from '../../src/model/json.js';
import { encode } from '../../src/model/messages.js';
import { compactRouteValue } from '../../src/model/route-values.js';
import { validate } from '../../src/model/validate.js';
import { parseHandshake } from '../../src/plugin/handshake.js';
import { decodeMsgpack, encodeMsgpack } from '../../src/plugin/values/msgpack.js';
import { parseType } from '../../src/plugin/values/schema.js';
import { anLrp } from '../support/world.js';
import { bytesOf, damaged, damagedBytes, fuzz, outcomeOf, reshaped } from './damage.js';

test('a quantity is refused, or its canonical form has the same value', () =>
  fuzz(1500, damaged('2', '1.5Gi', '500m', '3e3', '+.5E', '7Ei', '12e-4'), async (text) => {
    const { value } = await outcomeOf(() => parseQuantity('size', text), NodeRuleError);
    if (value) expect(parseQuantity('size', formatQuantity(value)).thousandths).toBe(value.thousandths);
  }));

test('a JSON patch is applied to a copy, or refused', () => {
  const node = { spec: { taints: [{ key: 'a' }] }, metadata: { labels: { 'a/b': 'c' } } };
  const before = JSON.stringify(node);
  const patch = fc.record({
    op: fc.constantFrom('add', 'remove', 'replace', 'test', 'move'),
    path: damaged('/spec/taints/0', '/spec/taints/-', '/metadata/labels/a~1b', '/__proto__/polluted', ''),
    value: reshaped({ key: 'b' }),
  });
  return fuzz(500, fc.array(patch, { maxLength: 3 }), async (patches) => {
    await outcomeOf(() => applyPatches(node, patches), NodeRuleError);
    expect([JSON.stringify(node), {}.polluted]).toEqual([before, undefined]);
  });
});

test('a join token or a grant that is accepted is exactly what was written', () =>
  fuzz(1000, damaged(`skep1.${'a'.repeat(43)}.${'b'.repeat(32)}`, 'URI:skep:v1/cell/web-1/17'), async (text) => {
    const [token, grant] = [parseJoinToken(text), grantIn(text)];
    if (typeof token === 'object') expect(formatJoinToken(token)).toBe(text.trim());
    if (grant) expect(text.replace(/\d+$/, '')).toBe(`URI:${grantUri(grant)}`.replace(/[^/]+$/, ''));
  }));

test.each([
  ['size', parseSizeMb, '256Mi', '1.5 GB', '.5 terabytes', '0'],
  ['duration', parseDurationMs, '90s', '1h30m', '2.5 minutes', '0'],
])('a %s is a whole number that is not negative, or nothing', (_, parse, ...samples) =>
  fuzz(1000, damaged(...samples), async (text) => {
    const amount = parse(text) ?? 0;
    expect(amount).toBe(Math.abs(Math.round(amount)));
  }),
);

test('a cron line has a fault, or a next time', () =>
  fuzz(150, damaged('30 2 * * *', '*/5 1-3,7 L jan-dec *', '0 0 12 * * mon#2', '@hourly'), async (cron) => {
    const nowMs = Date.UTC(2030, 2, 31);
    if (checkCron(cron) === undefined)
      expect(timesOf({ cron, timezone: 'Europe/Berlin' })(nowMs)).toBeGreaterThan(nowMs);
  }));

test('a manifest with any value in any place, references too, is read or has faults with lines', () => {
  const web = {
    command: ['node', '${{ vars.main }}'],
    instances: 2,
    memory: '${{ vars.memory }}',
    port: 8080,
    health: { http: '/up' },
    env: { URL: 'http://${{ services.web.host }}', KEY: '${{ secrets.key }}', TEXT: '$${{ x }}' },
  };
  const manifest = {
    app: 'shop',
    vars: { main: 'a.js', memory: '1Gi' },
    services: { web },
    jobs: { sum: { command: 'true', schedule: '30 2 * * *' } },
  };
  const text = JSON.stringify(manifest, null, 1);
  expect(readManifest(text).faults).toBeUndefined();
  return fuzz(300, fc.oneof(reshaped(manifest).map(JSON.stringify), damagedBytes(text)), async (content) => {
    const { faults = [] } = readManifest(content);
    expect(faults.filter(({ line, cause }) => !(line >= 1 && cause))).toEqual([]);
  });
});

test('an IP address is what Node takes for one, but for zones', () =>
  fuzz(1500, damaged('10.0.0.1', '::1', '1:2:3:4:5:6:7:8', '::ffff:1.2.3.4', '10.0.0.0/8'), async (text) => {
    expect(parseIp(text)?.length).toBe(isIP(text) && !text.includes('%') ? 16 : undefined);
    if (isCidr(text)) expect(isIP(text.split('/')[0])).not.toBe(0);
  }));

test('a URL that is accepted has a scheme and no control character before its fragment', () =>
  fuzz(1000, damaged('docker://u:p@[fe80::1%25en0]:50/a%20b?c#d', 'preloaded:host'), async (text) => {
    if (isAbsoluteUrl(text)) expect(text).toMatch(/^[a-z][a-z\d+.-]*:[ -~\x80-\xff]*(#|$)/i);
  }));

test("a model's JSON is refused, or gives a message that can be checked, encoded and written again", () => {
  const routes = { routes: { http: bytesOf('[{"port":80}]') } };
  const text = toJSON(
    'DesiredLRP',
    anLrp('web', { ports: [80], routes, startTimeoutMs: 5n, metricTags: { a: { static: 'b' } } }),
  );
  return fuzz(800, fc.oneof(reshaped(JSON.parse(text)).map(JSON.stringify), damaged(text)), async (json) => {
    const { value } = await outcomeOf(() => fromJSON('DesiredLRP', json), BbsError);
    if (!value) return;
    validate('DesiredLRP', value);
    encode('DesiredLRP', value);
    const written = toJSON('DesiredLRP', value);
    expect(toJSON('DesiredLRP', fromJSON('DesiredLRP', written))).toBe(written);
  });
});

test('compacting a route value keeps its meaning', () =>
  fuzz(1000, damagedBytes('[ {"host names": ["<a> \\" \\\\", "b"],\n "port": 1.5e3 } ]'), async (bytes) => {
    const { value } = await outcomeOf(() => compactRouteValue('http', bytes), BbsError);
    if (value) expect(JSON.parse(value)).toEqual(JSON.parse(bytes.toString()));
  }));

test("a plugin's handshake and its types are read or refused", async () => {
  await fuzz(500, damaged('1|6|unix|/tmp/plugin|grpc|Y2VydA'), async (line) => {
    await outcomeOf(() => parseHandshake(line, [5, 6]), /^(printed|speaks|listens|offers) /);
  });
  await fuzz(
    500,
    reshaped(['object', { a: ['list', 'string'], b: ['tuple', ['number', 'dynamic']] }]),
    async (json) => {
      await outcomeOf(() => parseType(json));
    },
  );
});

// The MessagePack library words its own faults as RangeErrors.
test("a plugin's value is refused, or can be sent back", () => {
  const type = parseType(['object', { a: ['set', 'string'], b: ['map', 'number'], c: 'bool' }]);
  return fuzz(
    800,
    damagedBytes(Buffer.from(encodeMsgpack(type, { a: ['x', 'y'], b: { n: 1.5 }, c: true }))),
    async (bytes) => {
      const { value } = await outcomeOf(() => decodeMsgpack(type, bytes), /\w/, [TypeError]);
      if (value) expect(decodeMsgpack(type, encodeMsgpack(type, value))).toEqual(value);
    },
  );
});
