import * as z from 'zod';

/** A cell's or a router's wall clock, in milliseconds since 1970. The first release sends none. */
export const clockReading = z.object({ kind: z.literal('clock'), nowMs: z.number() });
export type ClockReading = z.infer<typeof clockReading>;
