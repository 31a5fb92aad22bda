import * as z from 'zod';
import { endpoint } from './endpoint.js';

const addresses = z.array(z.string());

export const watchMembers = endpoint({
  method: 'GET',
  path: '/api/v1/members/watch',
  summary: "The IP addresses of the cluster's cells and routers, and then each change to them.",
  roles: ['reader', 'cell', 'router'],
  scope: 'cluster',
  input: z.object({}),
  output: z.object({ /** `added` is the whole list. */ whole: z.boolean(), added: addresses, removed: addresses }),
  responds: 'lines',
});
export type MembersUpdate = z.infer<typeof watchMembers.output>;
