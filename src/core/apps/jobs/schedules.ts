// A job's times, and the runs that they start. The run and the time that it uses up are committed together, so no
// restart or failover repeats one or loses one.
import * as z from 'zod';
import { missed } from '../../../api/apps/runs.js';
import { timesOf } from '../../../manifest/cron.js';
import { type Job, jobSchedule, same } from '../../../manifest/manifest.js';
import { accept, type Context, type Decision, together } from '../../decision.js';
import { currentHold } from '../../hold/hold.js';
import { noting } from '../../notes.js';
import type { State } from '../../state/state.js';
import { Table } from '../../state/table.js';
import { isoTime, MILLISECOND_NS, msOf } from '../../time.js';
import { type App, apps, contentOf, revisionIn, runs, unfinishedRunsOfJob } from '../records.js';
import { newJobRun } from './runs.js';

/** A single time that is noticed later than this was missed. */
const LATE_MS = 60_000;
/** A clock that is set back by less than this only delays a schedule, and repeats none of its times. */
const SMALL_SET_BACK_MS = 5 * 60_000;
/** As with cron, a larger set-back does not repeat a single time that is less than this ahead. */
const NO_REPEAT_MS = 3 * 60 * 60_000;
const MAX_COUNTED = 1000;
const MAX_QUEUED = 10;
const MAX_OVERLAPPING = 100;

const dueTime = z.object({ scheduledFor: z.string(), missed: missed.optional() });
type Due = Readonly<z.infer<typeof dueTime>>;

const timetable = z.object({
  job: z.string(),
  schedule: jobSchedule,
  nextMs: z.number().optional(),
  /** What `nextMs` was before the clock was set back, until that time comes again. */
  resumeMs: z.number().optional(),
  /** Times that wait for an earlier run to end. */
  queued: z.array(dueTime).readonly(),
  /** What the last downtime passed over. */
  missed: missed.optional(),
});
export type Timetable = Readonly<z.infer<typeof timetable>>;

/** By app, for the scheduled jobs of its live revision. */
export const timetables = new Table<readonly Timetable[]>('app-timetables', z.array(timetable));

const iso = (ms: number): string => new Date(ms).toISOString();

/** During a hold, the times before it may have had their runs. They wait for the resume, or for the next time. */
function dueAtMs(state: State, { schedule, nextMs }: Timetable): number | undefined {
  const hold = currentHold(state);
  if (!hold || nextMs === undefined) return nextMs;
  if (hold.sinceNs === undefined) return undefined;
  const sinceMs = msOf(BigInt(hold.sinceNs));
  return nextMs > sinceMs ? nextMs : timesOf(schedule)(sinceMs);
}

export function firstDueNs(state: State, app: string): bigint | undefined {
  const [first] = (timetables.get(state, app) ?? [])
    .flatMap((table) => dueAtMs(state, table) ?? [])
    .sort((a, b) => a - b);
  return first === undefined ? undefined : BigInt(first) * MILLISECOND_NS;
}

/** Which of the two times was wrong cannot be known, so a schedule follows the clock, and remembers where it was. */
function onTodaysClock(table: Timetable, nowMs: number): Timetable {
  const { nextMs, resumeMs } = table;
  if (nextMs === undefined) return table;
  const after = (ms: number): number => timesOf(table.schedule)(ms) ?? Infinity;
  if (resumeMs !== undefined) {
    // The clock has jumped to where it was. The times in between had their runs before it was set back.
    const hasReturned = nowMs - nextMs > LATE_MS && after(nowMs) >= resumeMs;
    if (hasReturned || nextMs >= resumeMs) return { ...table, nextMs: Math.max(nextMs, resumeMs), resumeMs: undefined };
  }
  if (nextMs <= nowMs + SMALL_SET_BACK_MS || nextMs <= after(nowMs + SMALL_SET_BACK_MS)) return table;
  const soonestMs = after(nowMs);
  if (after(soonestMs) === nextMs && soonestMs - nowMs < NO_REPEAT_MS) return table;
  return { ...table, nextMs: soonestMs, resumeMs: Math.max(nextMs, resumeMs ?? 0) };
}

/** Takes all the times that are due. Together they start one run. */
function takeTimes(table: Timetable, nowMs: number): { due: Due; rest: Timetable } {
  const after = timesOf(table.schedule);
  let [count, lastMs] = [1, table.nextMs!];
  for (let ms = after(lastMs); ms !== undefined && ms <= nowMs && count < MAX_COUNTED; ms = after(ms))
    [count, lastMs] = [count + 1, ms];
  const missed =
    count > 1 || nowMs - lastMs > LATE_MS ? { count, first: iso(table.nextMs!), last: iso(lastMs) } : undefined;
  return {
    due: { scheduledFor: iso(lastMs), missed },
    rest: { ...table, nextMs: after(nowMs), missed: missed ?? table.missed },
  };
}

function start(state: State, app: App, job: Job, due: Due, context: Context): Decision {
  const revision = revisionIn(app, 'live')!.number;
  const run = newJobRun(state, app, revision, job, { id: context.newGuid(), trigger: 'schedule', ...due }, context);
  const about = { app: app.name, name: job.name, revision, cause: job.schedule!.cron };
  if (!due.missed) return noting({ type: 'run-scheduled', level: 'routine', message: 'is due', ...about }, run);
  const { count, first } = due.missed;
  const message = `catches up once, having missed ${count === 1 ? 'its time at' : `${count} times since`} ${first}`;
  return noting({ type: 'run-missed', level: 'problem', message, ...about }, run);
}

function skip(state: State, app: App, job: Job, due: Due, context: Context): Decision {
  const [id, time, reason] = [context.newGuid(), isoTime(context.nowNs), 'an earlier run has not ended'];
  const owner = { app: app.name, name: job.name, revision: revisionIn(app, 'live')!.number };
  const stored = runs.put(state, id, {
    id,
    ...owner,
    trigger: 'schedule',
    ...due,
    state: 'skipped',
    reason,
    createdAt: time,
    endedAt: time,
  });
  return noting(
    { type: 'run-skipped', level: 'change', message: 'was skipped', cause: reason, ...owner },
    accept([stored]),
  );
}

function keepJob(state: State, app: App, job: Job, table: Timetable, context: Context): [Timetable, Decision?] {
  const nowMs = msOf(context.nowNs);
  const corrected = onTodaysClock(table, nowMs);
  if (corrected !== table) return [corrected];
  const active = unfinishedRunsOfJob(state, `${app.name}/${job.name}`).size;
  const [first, ...queued] = table.queued;
  if (first && active === 0 && !currentHold(state))
    return [{ ...table, queued }, start(state, app, job, first, context)];
  if ((dueAtMs(state, table) ?? Infinity) > nowMs) return [table];
  const { due, rest } = takeTimes(table, nowMs);
  if (active < (job.overlap === 'allow' ? MAX_OVERLAPPING : 1)) return [rest, start(state, app, job, due, context)];
  if (job.overlap === 'queue' && table.queued.length < MAX_QUEUED) return [{ ...rest, queued: [...table.queued, due] }];
  return [rest, skip(state, app, job, due, context)];
}

/** Starts what is due, and follows the app's live revision. */
export function keepSchedules(state: State, name: string, context: Context): Decision | undefined {
  const app = apps.get(state, name);
  const before = timetables.get(state, name) ?? [];
  const jobs = app ? contentOf(state, app, revisionIn(app, 'live')).jobs.filter(({ schedule }) => schedule) : [];
  const results = jobs.map((job): [Timetable, Decision?] => {
    const schedule = job.schedule!;
    const known = before.find((table) => table.job === job.name && same(table.schedule, schedule));
    if (known) return keepJob(state, app!, job, known, context);
    return [{ job: job.name, schedule, nextMs: timesOf(schedule)(msOf(context.nowNs)), queued: [] }];
  });
  const after = results.map(([table]) => table);
  if (after.length === before.length && after.every((table, at) => table === before[at])) return undefined;
  const stored = accept([timetables.put(state, name, after.length > 0 ? after : undefined)]);
  return together([stored, ...results.flatMap(([, decision]) => decision ?? [])]);
}
