// The key `backup` of a service with volumes.
import type * as z from 'zod';
import { command, durationMs, section, wholeNumber } from './fields.js';
import type { Backup } from './manifest.js';
import { cron, timezone } from './schedule.js';

const kept = (what: string): z.ZodOptional<z.ZodType<number, string>> =>
  wholeNumber(0, 10_000).optional().describe(what);

const keep = section({
  last: kept('Keep this many of the latest snapshots.'),
  hourly: kept('Keep the last snapshot of each hour, for this many hours that have a snapshot.'),
  daily: kept('Keep the last snapshot of each day, for this many days that have a snapshot.'),
  weekly: kept('Keep the last snapshot of each week, for this many weeks that have a snapshot.'),
  monthly: kept('Keep the last snapshot of each month, for this many months that have a snapshot.'),
  yearly: kept('Keep the last snapshot of each year, for this many years that have a snapshot.'),
}).refine((counts) => Object.values(counts).some(Boolean), 'must keep something, as { daily: 7, weekly: 4 } does');

export const backup = section({
  schedule: cron.optional().describe('A cron line that says when skep takes a backup.'),
  timezone: timezone.optional().describe('The time zone of the schedule. Default: `UTC`.'),
  keep: keep
    .optional()
    .describe(
      'The snapshots to keep. A snapshot stays if any of the counts selects it. Default: `{ last: 7, daily: 7, weekly: 4, monthly: 12 }`.',
    ),
  command: command
    .optional()
    .describe(
      "A command that runs in the instance, such as `pg_dumpall`. skep saves the command's output instead of the volumes, and does not pause the service.",
    ),
  max_pause: durationMs(100)
    .optional()
    .describe('A backup fails if it would pause the service for longer than this. Default: `10s`.'),
});

export function backupOf(written: z.output<typeof backup> | undefined): Backup | undefined {
  if (!written) return undefined;
  const { schedule: cron, timezone, keep, command, max_pause: maxPauseMs } = written;
  return { schedule: cron === undefined ? undefined : { cron, timezone }, keep, command, maxPauseMs };
}
