import * as z from 'zod';
import { endpoint } from '../endpoint.js';

const name = z.string().min(1).max(255);

const routerSummary = z.object({
  name: z.string(),
  status: z.enum(['ready', 'disconnected', 'stopped', 'lost']),
  since: z.iso.datetime().optional().describe('When it joined, stopped or was lost.'),
  internalHost: z.string(),
  httpPort: z.int(),
  tlsPort: z.int().optional(),
  givesPrivateAddresses: z.boolean().describe('`services.NAME.host` stands for its internal host.'),
});
export type RouterSummary = z.infer<typeof routerSummary>;

export const listRouters = endpoint({
  method: 'GET',
  path: '/api/v1/routers',
  summary: 'The routers that the cluster knows.',
  roles: ['reader'],
  scope: 'cluster',
  input: z.object({}),
  output: z.object({ routers: z.array(routerSummary) }),
});

export const removeRouter = endpoint({
  method: 'DELETE',
  path: '/api/v1/routers/:name',
  summary: 'Forgets a router that is not connected.',
  roles: [],
  scope: 'cluster',
  input: z.object({ name }),
  output: z.object({}),
});
