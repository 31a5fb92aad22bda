import * as z from 'zod';
import { endpoint } from '../endpoint.js';
import { ofApp, ofId } from '../scope.js';

export const runId = z.string().regex(/^[\w-]{1,64}$/, 'must be up to 64 letters, digits, "-" and "_"');

/** The times of a schedule that passed while no server ran. Only the first 1,000 are counted. */
export const missed = z.object({ count: z.int(), first: z.iso.datetime(), last: z.iso.datetime() });
export type Missed = z.infer<typeof missed>;

export const run = z.object({
  /** Also the guid of its task. */
  id: z.string(),
  /** These three are absent for a command that belongs to no app. */
  app: z.string().optional(),
  name: z.string().optional(),
  revision: z.int().optional(),
  state: z.enum(['waiting', 'running', 'succeeded', 'failed', 'cancelled', 'skipped']),
  trigger: z.enum(['request', 'schedule', 'deploy']),
  by: z.string().optional(),
  scheduledFor: z.iso.datetime().optional(),
  /** Set on the one run that catches up. */
  missed: missed.optional(),
  /** Set on a retry, from 2. */
  attempt: z.int().optional(),
  /** While a retry pauses: when it will be placed. */
  startsAt: z.iso.datetime().optional(),
  /** The id of the retry that followed this failure. */
  retriedAs: z.string().optional(),
  /** Why it waits, or why it failed. */
  reason: z.string().optional(),
  cellId: z.string().optional(),
  /** 128 + N for signal N. Absent if no process was seen to end. */
  exitCode: z.int().optional(),
  /** Of a failure. */
  lastLines: z.array(z.string()).optional(),
  createdAt: z.iso.datetime(),
  endedAt: z.iso.datetime().optional(),
});
export type Run = z.infer<typeof run>;

export const startRun = endpoint({
  method: 'PUT',
  path: '/api/v1/runs/:id',
  summary: 'Runs a job or a command once. The caller makes up the id, so repeating the call starts nothing more.',
  roles: [],
  scope: ofApp,
  input: z.object({
    id: runId,
    app: z.string().max(255).optional(),
    /** A job, or the service whose code and environment `command` gets. An app with only one needs none. */
    name: z.string().max(255).optional(),
    command: z
      .array(z.string().refine((word) => !word.includes('\0'), 'cannot hold a NUL character'))
      .refine(([program]) => program, 'must name a program')
      .optional(),
    /** The caller will follow its logs with `attached`, and the run is slowed down to that speed. */
    attached: z.boolean().optional(),
    interactive: z
      .boolean()
      .optional()
      .describe('Its command waits for the caller to attach through a tunnel, and is never tried again.'),
  }),
  output: run,
});

export const listRuns = endpoint({
  method: 'GET',
  path: '/api/v1/apps/:app/runs',
  summary: 'The runs of an app, or of one of its jobs, the newest first.',
  roles: ['reader'],
  scope: ofApp,
  input: z.object({
    app: z.string().min(1).max(255),
    name: z.string().min(1).max(255).optional(),
    limit: z.coerce.number().int().min(1).max(1000).optional().describe('By default 200.'),
  }),
  output: z.object({ runs: z.array(run) }),
});

export const watchRun = endpoint({
  method: 'GET',
  path: '/api/v1/runs/:id/watch',
  summary: 'A run as it is now and after each change, until it has ended.',
  roles: ['reader'],
  scope: ofId('run'),
  input: z.object({ id: runId }),
  output: run,
  responds: 'lines',
});

export const cancelRun = endpoint({
  method: 'POST',
  path: '/api/v1/runs/:id/cancel',
  summary: 'Stops a run, unless it has ended.',
  roles: [],
  scope: ofId('run'),
  input: z.object({ id: runId }),
  output: z.object({}),
});
