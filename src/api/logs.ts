import * as z from 'zod';

/** What the server opens a stream to a cell with. The cell answers with one JSON `LogEntry` a line, then ends it. */
export const logRequest = z.object({
  kind: z.literal('logs'),
  /** Containers, dead ones too, whose `log_guid` is this or begins with this and a slash. */
  logGuid: z.string().optional(),
  /** Only containers of this task. */
  taskGuid: z.string().optional(),
  /** Only containers of this LRP. */
  processGuid: z.string().optional(),
  /** Of what is already written, only the last so many lines of each container. */
  tail: z.int().nonnegative().optional(),
  /** Of what is already written, only the lines that hold this text. `tail` then counts those. */
  search: z.string().optional(),
  /** The same, without the writer's name. */
  grep: z.string().optional(),
  /** Only output between these times. An older cell sends the rest too, so the server checks all three again. */
  fromMs: z.number().optional(),
  untilMs: z.number().optional(),
  /** Asks for each `before`. */
  context: z.boolean().optional(),
  /** For each container named, leave out entries up to this `position`: how a reader resumes without loss or repeat. */
  after: z.record(z.string(), z.number()).optional(),
  /**
   * Go on with new output, of later containers too. With `taskGuid`, the stream ends once a container of that task has
   * completed for good and all its output is sent.
   */
  follow: z.boolean(),
  /** With `taskGuid`: this is the caller of an attached run, which waits for it. It is told of any output that it missed. */
  attached: z.boolean().optional(),
});
export type LogRequest = z.infer<typeof logRequest>;

const output = z.object({
  kind: z.literal('output'),
  containerId: z.string(),
  /** Rises with each entry of a container. */
  position: z.number(),
  /** When the cell saw it, in milliseconds since 1970. What is already written comes in this order. */
  timeMs: z.number(),
  logGuid: z.string(),
  /** An instance's index. */
  index: z.int().optional(),
  /** The nearest `log_source`. */
  source: z.string(),
  /** `system` is what skep says about the container, such as `Exit status 3`: one line, ending in a newline. */
  stream: z.enum(['stdout', 'stderr', 'system']),
  /** The bytes as they were written, in base64. An entry need not hold whole lines. */
  data: z.string(),
  before: z
    .string()
    .optional()
    .describe(
      'Only from a cell to the server: the start of the line that this goes on with, if that was not sent, in base64.',
    ),
});
export type LogOutput = z.infer<typeof output>;

/** The most that a `before` holds. */
export const CONTEXT_BYTES = 16 * 1024;

/** Begins every `system` line that stands in the place of output. */
export const LOSS_NOTICE = 'Some output is lost: ';

export const logEntry = z.discriminatedUnion('kind', [
  output,
  /** Sent once: everything that was written before the request has been sent. */
  z.object({ kind: z.literal('caught-up') }),
]);
export type LogEntry = z.infer<typeof logEntry>;
