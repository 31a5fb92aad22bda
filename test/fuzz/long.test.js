// A pattern that backtracks would need many minutes for one of these, and so run into the limit for a hang.
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { parseJoinToken } from '../../src/api/identity-names.js';
import { parseQuantity } from '../../src/api/nodes/quantity.js';
import { checkCron } from '../../src/manifest/cron-line.js';
import { parseDurationMs, parseSizeMb } from '../../src/manifest/units.js';
import { isCidr } from '../../src/model/go/ip.js';
import { isAbsoluteUrl } from '../../src/model/go/url.js';
import { fromJSON } from '../../src/model/json.js';
import { compactRouteValue } from '../../src/model/route-values.js';
import { BodyRelay } from '../../src/router/http/body.js';
import { headLength, readRequestHead } from '../../src/router/http/head.js';
import { bytesOf, fuzz, outcomeOf } from './damage.js';

const LENGTH = 500_000;

test.each([
  ['a join token', parseJoinToken, 'skep1.a.b '],
  ['a quantity', (text) => parseQuantity('size', text), '1.5e3 '],
  ['a size', parseSizeMb, '1.5 GB'],
  ['a duration', parseDurationMs, '1.5 h 30m'],
  ['a cron line', checkCron, '1,2-3/4 * * * *'],
  ['a CIDR', isCidr, '1::1.2/8'],
  ['a URL', isAbsoluteUrl, 'a+b://u:p@[::%25e]:1/%20?#'],
  ['a route value', (text) => compactRouteValue('http', bytesOf(text)), '[ {"\\\\<": 1 } ]'],
  [
    "a model's JSON",
    (text) => fromJSON('Action', text),
    '{"try":{"x":["\\\\"]}, "run":{"resource_limits":{"nofile":1}}}',
  ],
  ['a request', (text) => readRequestHead(text.slice(0, headLength(text, 0))), 'GET / HTTP/1.1\r\nHost: a\r\n\r\n'],
  ['a chunked body', (text) => new BodyRelay('chunked', true).take(text), '1 ;a\r\nb\r\n0\r\nc: d\r\n\r\n'],
])('%s with a part repeated to half a megabyte is read or refused', async (_, parse, sample) => {
  await fuzz(10, fc.nat(sample.length - 1), fc.integer({ min: 1, max: 7 }), async (at, length) => {
    const text = sample.slice(0, at) + ''.padEnd(LENGTH, sample.slice(at, at + length)) + sample.slice(at);
    const { error = '' } = await outcomeOf(() => parse(text));
    expect(error.length, 'an error quotes only a little of its input').toBeLessThan(2000);
  });
});
