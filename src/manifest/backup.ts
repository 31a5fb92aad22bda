// The key `backup` of a service with volumes.
import type * as z from 'zod';
import { command, durationMs, section, wholeNumber } from './fields.js';
import type { Backup } from './manifest.js';
import { cron, timezone } from './schedule.js';

const kept = (what: string): z.ZodOptional<z.ZodType<number, string>> =>
  wholeNumber(0, 10_000).optional().describe(what);

const keep = section({
  last: kept('The latest snapshots.'),
  hourly: kept('The last snapshot of each of so many hours that have one.'),
  daily: kept('The last snapshot of each of so many days that have one.'),
  weekly: kept('The last snapshot of each of so many weeks that have one.'),
  monthly: kept('The last snapshot of each of so many months that have one.'),
  yearly: kept('The last snapshot of each of so many years that have one.'),
}).refine((counts) => Object.values(counts).some(Boolean), 'must keep something, as { daily: 7, weekly: 4 } does');

export const backup = section({
  schedule: cron.optional().describe('When to back up, as a cron line.'),
  timezone: timezone.optional().describe('The time zone of the schedule. Default: UTC.'),
  keep: keep.optional().describe('Which snapshots stay. Default: { last: 7, daily: 7, weekly: 4, monthly: 12 }.'),
  command: command.optional().describe('Runs in the instance. Its output is saved instead, and nothing pauses.'),
  max_pause: durationMs(100).optional().describe('A backup fails rather than pause the service longer. Default: 10s.'),
});

export function backupOf(written: z.output<typeof backup> | undefined): Backup | undefined {
  if (!written) return undefined;
  const { schedule: cron, timezone, keep, command, max_pause: maxPauseMs } = written;
  return { schedule: cron === undefined ? undefined : { cron, timezone }, keep, command, maxPauseMs };
}
