import * as z from 'zod';
import { Table } from '../state/table.js';

const storedLock = z.object({
  type: z.enum(['lock', 'presence']),
  owner: z.string(),
  value: z.string(),
  ttlSeconds: z.number(),
  /** When its owner took it, in decimal nanoseconds. Renewals are not stored. */
  sinceNs: z.string(),
});
export type Lock = Readonly<z.infer<typeof storedLock>>;

/** What Diego's programs hold through Locket. A server that does not serve Locket keeps them as they are. */
export const locks = new Table<Lock>('locket', storedLock);
