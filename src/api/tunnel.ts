// Reaching into an instance. The client opens a WebSocket, and its first message is one `TunnelCall`, as text. From then
// on the socket is a tunnel (platform/link/tunnel.ts), which the server joins to a stream to the cell.
import * as z from 'zod';
import { execCall } from './exec.js';

export const TUNNEL_PATH = '/api/v1/tunnel';

const instance = execCall.pick({ name: true, index: true }).shape;

/** The tunnel carries one TCP connection. With `probe` the cell only checks that it could, and ends it. */
const forward = { kind: z.literal('forward'), port: z.int().min(1).max(65_535), probe: z.boolean().optional() };

/**
 * The tunnel carries the lines of an `exec`, whose output or input is a tar archive. Before it takes one in, the
 * command prints what `path` is: `folder`, `file` or `nothing`. The archive is unpacked in a folder, and else beside it.
 */
const copy = {
  kind: z.literal('copy'),
  direction: z.enum(['in', 'out']),
  path: z
    .string()
    .min(1)
    .max(4096)
    .refine((path) => !path.includes('\0'), 'cannot hold a NUL character'),
  user: execCall.shape.user,
};

/** The tunnel carries the lines of an `exec`, for the command of an interactive run. The first is `started`. */
const attach = { kind: z.literal('attach'), terminal: execCall.shape.terminal };

export const tunnelCall = z.discriminatedUnion('kind', [
  z.object({ ...forward, ...instance }),
  z.object({ ...copy, ...instance }),
  z.object({ ...attach, run: z.string().max(64) }),
]);
export type TunnelCall = z.infer<typeof tunnelCall>;

/** What the server opens a stream to a cell with. `id` is the container's. */
export const tunnelRequests = [
  z.object({ ...forward, id: z.string() }),
  z.object({ ...copy, id: z.string() }),
  z.object({ ...attach, id: z.string() }),
] as const;
export type TunnelRequest<Kind = TunnelCall['kind']> = Extract<
  z.infer<(typeof tunnelRequests)[number]>,
  { kind: Kind }
>;
