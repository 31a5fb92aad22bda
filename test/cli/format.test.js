import { expect, test } from 'vitest';
import { exactSpan, formatBytes, formatMb, formatSpan } from '../../src/api/format.js';
import { parseDurationMs, parseSizeMb } from '../../src/manifest/units.js';

test.each([
  [0, '0B'],
  [1023, '1023B'],
  [1536, '1.5KB'],
  [2 ** 20 - 1, '1MB'],
  [256.4 * 2 ** 20, '256MB'],
  [15.6 * 2 ** 30, '15.6GB'],
  [2 ** 62, '4096PB'],
])('%d bytes are %s', (bytes, text) => expect(formatBytes(bytes)).toBe(text));

test.each([
  [-5000, '0s'],
  [59_999, '59s'],
  [60_000, '1m'],
  [47 * 3_600_000, '47h'],
  [48 * 3_600_000, '2d'],
])('%d ms are about %s', (ms, text) => expect(formatSpan(ms)).toBe(text));

test('a manifest reads back what is shown', () => {
  for (const ms of [0, 250, 1500, 90_000, 600_000, 86_400_000]) expect(parseDurationMs(exactSpan(ms))).toBe(ms);
  for (const mb of [0, 256, 1536, 2 ** 20]) expect(parseSizeMb(formatMb(mb))).toBe(mb);
});
