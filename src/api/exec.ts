// Running a command inside an instance. The client opens a WebSocket, whose messages together form a stream of JSON
// lines each way. Its first message is one whole `ExecCall`, as text; then come `ExecInput` and `ExecOutput` lines.
import * as z from 'zod';

export const EXEC_PATH = '/api/v1/exec';

const size = z.object({ rows: z.int().min(0).max(65_535), columns: z.int().min(0).max(65_535) });
export type TerminalSize = z.infer<typeof size>;

const launch = {
  command: z.array(z.string()).min(1),
  /** `name` becomes `TERM`. */
  terminal: size.extend({ name: z.string().max(100) }).optional(),
  /** By default that of the instance's action. */
  user: z.string().max(255).optional(),
};

export const execCall = z.object({
  /** `APP`, if it has one service, `APP/SERVICE`, or a process guid. */
  name: z.string().min(1).max(512),
  /** By default the lowest that runs. */
  index: z.int().nonnegative().optional(),
  ...launch,
});
export type ExecCall = z.infer<typeof execCall>;

/** What the server opens a stream to a cell with. It then passes lines on both ways. */
export const execRequest = z.object({ kind: z.literal('exec'), id: z.string(), ...launch });
export type ExecRequest = z.infer<typeof execRequest>;

export const execInput = z.discriminatedUnion('kind', [
  /** `data` is in base64. */
  z.object({ kind: z.literal('stdin'), data: z.string() }),
  z.object({ kind: z.literal('stdin-end') }),
  size.extend({ kind: z.literal('resize') }),
]);
export type ExecInput = z.infer<typeof execInput>;

/** An `exit` or an `error` is the last. Only an interactive run says `started`. */
export type ExecOutput =
  | { kind: 'started' }
  | { kind: 'stdout' | 'stderr'; data: string }
  | { kind: 'exit'; status: number }
  | { kind: 'error'; message: string };
