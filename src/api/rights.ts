// What an admin has granted to a deployer.
import * as z from 'zod';
import { ROUTE_HOST_PATTERN } from '../manifest/names.js';
import { PRIVILEGES } from './identity-names.js';

const MAX_LISTED = 100;

const listOf = <Item extends z.ZodType>(item: Item): z.ZodArray<Item> => z.array(item).max(MAX_LISTED);
const port = z.int().min(1).max(65_535);

const appPattern = z
  .string()
  .regex(/^[a-z0-9][a-z0-9_-]{0,62}\*?$/, 'must be the name of an app, or the start of one and "*", as in shop-*');
const hostPattern = z
  .string()
  .max(253)
  .regex(ROUTE_HOST_PATTERN, 'must be a host name such as shop.example.com or *.example.com, without a scheme or path');

export const rights = z.object({
  apps: listOf(appPattern).min(1),
  hosts: listOf(hostPattern).optional().describe("All that its routes may have. By default any that is no other's."),
  ports: listOf(z.tuple([port, port]).refine(([first, last]) => first <= last, 'must not end before it begins'))
    .optional()
    .describe('The first and the last of each range of TCP ports that its routes may have.'),
  tags: listOf(z.string().min(1).max(317)).optional().describe('Tags and taints of cells that its work may use.'),
  allow: listOf(z.enum(PRIVILEGES)).optional(),
});
export type Rights = Readonly<z.infer<typeof rights>>;
