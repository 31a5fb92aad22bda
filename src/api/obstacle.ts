import * as z from 'zod';

/** Why some cells cannot take some work. */
export const obstacle = z.object({
  problem: z.string(),
  fix: z.string(),
  /** The first few of the cells that have this problem. */
  cells: z.array(z.string()),
  cellCount: z.int(),
});
