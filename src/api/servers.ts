import * as z from 'zod';
import { endpoint } from './endpoint.js';

const name = z.string().min(1).max(255);

const serverSummary = z.object({
  name: z.string(),
  status: z.enum(['active', 'standby', 'stopped', 'lost']),
  since: z.iso.datetime(),
  url: z.string().optional().describe('Absent for a standby of the first release.'),
});
export type ServerSummary = z.infer<typeof serverSummary>;

export const listServers = endpoint({
  method: 'GET',
  path: '/api/v1/servers',
  summary: 'The active server, and those that stand by or did.',
  roles: ['reader'],
  scope: 'cluster',
  input: z.object({}),
  output: z.object({ servers: z.array(serverSummary) }),
});

export const removeServer = endpoint({
  method: 'DELETE',
  path: '/api/v1/servers/:name',
  summary: 'Forgets a server that has stopped or is lost.',
  roles: [],
  scope: 'cluster',
  input: z.object({ name }),
  output: z.object({}),
});
