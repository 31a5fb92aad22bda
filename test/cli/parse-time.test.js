import { afterEach, expect, test, vi } from 'vitest';
import { parseTime } from '../../src/cli/parse-time.js';

afterEach(() => vi.useRealTimers());

test.each([
  ['14:30', '2026-03-01T14:30'],
  ['9:05:30', '2026-03-01T09:05:30'],
  ['23:50', '2026-03-01T23:50'],
  ['2026-02-28 14:30', '2026-02-28T14:30'],
  ['2026-02-28', '2026-02-28T00:00'],
  ['90m', '2026-03-01T13:30'],
])('at 15:00 on 1 March, %s is the local time %s', (text, want) => {
  vi.setSystemTime(new Date('2026-03-01T15:00'));
  expect(parseTime('--since', text)).toBe(new Date(want).toISOString());
});

test.each(['25:00', '14:60', '2026-02-30', '03/01/2026', '10', ''])('"%s" is refused', (text) => {
  expect(() => parseTime('--since', text)).toThrow('--since takes a duration');
});
