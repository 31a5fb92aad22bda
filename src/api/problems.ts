import * as z from 'zod';
import { endpoint } from './endpoint.js';
import { obstacle } from './obstacle.js';

export const MAX_LISTED_PROBLEMS = 1000;

export const problem = z.object({
  id: z.string().describe('The same for as long as the problem lasts.'),
  type: z.string().describe('Such as `crashing` or `cell-lost`. More types may be added.'),
  severity: z.enum(['critical', 'warning']),
  subject: z.string().describe('What has the problem, in words: `shop/web`, `cell a`.'),
  message: z.string().describe('Follows the subject. For a problem of the whole cluster, it is a sentence.'),
  since: z.iso.datetime(),
  cause: z.string(),
  remedy: z.string(),
  degrades: z.boolean().describe('Its app is not healthy while it lasts.'),
  count: z.int().optional().describe('Set if it stands for several subjects.'),
  app: z.string().optional(),
  name: z.string().optional().describe('The service or job.'),
  processGuid: z.string().optional(),
  taskGuid: z.string().optional(),
  cellId: z.string().optional(),
  routerName: z.string().optional(),
  serverName: z.string().optional(),
  exitCode: z.int().optional(),
  lastLines: z.array(z.string()).optional(),
  obstacles: z.array(obstacle).optional(),
});
export type Problem = z.infer<typeof problem>;

export const THE_CLUSTER = 'the cluster';

/** A problem in one line. */
export function headlineOf({ subject, message }: Pick<Problem, 'subject' | 'message'>): string {
  return subject === THE_CLUSTER ? message : `${subject} ${message}`;
}

export const listProblems = endpoint({
  method: 'GET',
  path: '/api/v1/problems',
  summary: 'What is wrong now, the worst first.',
  roles: ['reader'],
  scope: 'filtered',
  input: z.object({
    app: z.string().min(1).max(255).optional(),
    name: z
      .string()
      .min(1)
      .max(255)
      .optional()
      .describe("With `app`: only this service's or job's, and the app's own."),
  }),
  output: z.object({ problems: z.array(problem), total: z.int().describe('With those that are not listed.') }),
});
export type ProblemList = z.infer<typeof listProblems.output>;

const endedProblem = problem.extend({ endedAt: z.iso.datetime() });
export type EndedProblem = z.infer<typeof endedProblem>;

export const listEndedProblems = endpoint({
  method: 'GET',
  path: '/api/v1/problems/ended',
  summary: 'The last 100 problems that lasted and have ended since this server started, the latest first.',
  roles: ['reader'],
  scope: 'filtered',
  input: z.object({}),
  output: z.object({ problems: z.array(endedProblem) }),
});

export const testAlerts = endpoint({
  method: 'POST',
  path: '/api/v1/alerts/test',
  summary: 'Posts a test message to `alerts.webhook`, once.',
  roles: [],
  scope: 'cluster',
  input: z.object({}),
  output: z.object({
    origin: z.string().describe("The webhook's scheme, host and port."),
    failure: z.string().optional().describe('Why it did not take the message.'),
  }),
});
