// What an admin has granted to a deployer.
import * as z from 'zod';

const appPattern = z
  .string()
  .max(255)
  .regex(/^[a-z0-9][a-z0-9_-]*\*?$/, 'must be the name of an app, or the start of one and "*", as in shop-*');

export const rights = z.object({ apps: z.array(appPattern).max(100) });
export type Rights = Readonly<z.infer<typeof rights>>;
