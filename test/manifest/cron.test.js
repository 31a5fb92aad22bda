import { expect, test } from 'vitest';
import { timesOf } from '../../src/manifest/cron.js';

function take(cron, timezone, from, count) {
  const after = timesOf({ cron, timezone });
  let ms = Date.parse(from);
  return Array.from({ length: count }, () => new Date((ms = after(ms))).toISOString().slice(5, 16));
}

test.each([
  [
    '*/30 * * * *',
    'Europe/Berlin',
    '2027-10-31T00:00:00Z',
    ['10-31T00:30', '10-31T01:00', '10-31T01:30', '10-31T02:00'],
  ],
  ['*/30 * * * *', 'Europe/Berlin', '2027-03-28T00:00:00Z', ['03-28T00:30', '03-28T01:00', '03-28T01:30']],
  ['@hourly', 'America/New_York', '2027-11-07T04:30:00Z', ['11-07T05:00', '11-07T06:00', '11-07T07:00']],
  ['30 2 * * *', 'Europe/Berlin', '2027-10-31T01:10:00Z', ['11-01T01:30']],
  ['0,30 2,3 * * *', 'Europe/Berlin', '2027-03-28T00:00:00Z', ['03-28T01:00', '03-28T01:30', '03-29T00:00']],
  ['0 9 * * MON', 'Asia/Kolkata', '2027-01-01T00:00:00Z', ['01-04T03:30', '01-11T03:30']],
  ['0 0 13 * 5', undefined, '2027-01-02T00:00:00Z', ['01-08T00:00', '01-13T00:00', '01-15T00:00']],
])('%s in %s after %s', (cron, timezone, from, want) => {
  expect(take(cron, timezone, from, want.length)).toEqual(want);
});

test.each(['Europe/Berlin', 'America/New_York', 'America/Santiago', 'Australia/Lord_Howe', 'Africa/Cairo'])(
  'in %s a daily time comes once on each day of a year',
  (timeZone) => {
    const dayOf = new Intl.DateTimeFormat('en-CA', { timeZone });
    for (const cron of ['0 0 * * *', '30 1 * * *', '15 2 * * *', '30 23 * * *']) {
      const after = timesOf({ cron, timezone: timeZone });
      let ms = Date.UTC(2027, 0);
      const days = Array.from({ length: 365 }, () => Date.parse(dayOf.format((ms = after(ms)))));
      expect(new Set(days.slice(1).map((day, at) => day - days[at]))).toEqual(new Set([86_400_000]));
    }
  },
);
