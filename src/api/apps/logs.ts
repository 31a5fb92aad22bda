import * as z from 'zod';
import { endpoint } from '../endpoint.js';
import { logEntry } from '../logs.js';
import { appNamed } from '../scope.js';
import { runId } from './runs.js';

const logLine = z.discriminatedUnion('kind', [
  ...logEntry.options,
  /** This cell may hold output that is missing here. A follower gets it when the cell is back. */
  z.object({ kind: z.literal('cell-away'), cellId: z.string() }),
  /** The run's process has ended, and all its output has been sent. */
  z.object({ kind: z.literal('complete') }),
  /** The first line if `grep`, `fromMs` or `untilMs` is given. An older server ignores those, and does not send it. */
  z.object({ kind: z.literal('filtered') }),
]);
export type LogLine = z.infer<typeof logLine>;

const logQuery = z.object({
  /** Give this, with `name` for one service or job, or else `run`. */
  app: z.string().min(1).max(255).optional(),
  name: z.string().min(1).max(255).optional(),
  run: runId.optional(),
  /** Of what is already written, only the last so many lines of each instance or run. */
  tail: z.int().nonnegative().optional(),
  search: z
    .string()
    .min(1)
    .max(255)
    .optional()
    .describe(
      'Of what is already written, only the lines that hold this text, in any case and apart from colours. `tail` then counts those.',
    ),
  grep: z
    .string()
    .regex(/^[^\n]{1,255}$/, 'must be one line of up to 255 characters')
    .optional()
    .describe('Like `search`, but for new output too, and without the name of who wrote it.'),
  fromMs: z.number().optional().describe('Only output from this time on, in milliseconds since 1970.'),
  untilMs: z.number().optional().describe('Only output up to this time. It does not go with `follow`.'),
  follow: z.boolean().optional(),
  /** With `run`: this is the caller who started it as `attached`. The run waits for this reader, and for no other. */
  attached: z.boolean().optional(),
  /** To resume: the last `position` that was seen of each container. */
  after: z.record(z.string(), z.number()).optional(),
  /** Of containers that `after` does not name, only output from this time on. */
  sinceMs: z.number().optional(),
});
export type LogQuery = z.infer<typeof logQuery>;

export const isFiltered = ({ grep, fromMs, untilMs }: LogQuery): boolean => (grep ?? fromMs ?? untilMs) !== undefined;

export const readLogs = endpoint({
  method: 'POST',
  path: '/api/v1/logs',
  summary:
    'The output of an app or a run, dead instances included, merged from all cells in the order of time. Secrets are masked.',
  roles: ['reader'],
  scope: { subjects: ({ app, run }) => [run === undefined ? appNamed(app) : { kind: 'run', name: run }] },
  input: logQuery,
  output: logLine,
  responds: 'lines',
});

/** Begins the line in which a cell says that a starting instance listens at the wrong address. */
export const LISTENS_ELSEWHERE = 'It listens on';
