import type { Clock } from '../platform/clock.js';
import { type Link, type LinkHandlers, linkOver, MAX_FRAME_BYTES } from '../platform/link/link.js';
import { keepTrying } from '../platform/retry.js';
import { connectionFault } from './identity/connection-fault.js';
import type { Target } from './target.js';
import { openWebSocket } from './web-socket.js';

const SILENT_HEARTBEATS = 3;
const HANDSHAKE_TIMEOUT_MS = 3000;
const PAUSES = { firstMs: 50, longestMs: 1000 };

export interface Dialling<Outgoing> {
  /** Asked before each attempt, so that a renewed certificate is used. */
  target: () => Target;
  path: string;
  clock: Clock;
  /** Ends the link and the dialling. */
  signal: AbortSignal;
  /** Gives the handlers of a new link, and sends its first message. */
  connected(link: Link<Outgoing>): LinkHandlers;
  failed(url: string, cause: string): void;
}

/** Keeps a link to whichever server is active, until the signal aborts. */
export function keepLinked<Outgoing>(dialling: Dialling<Outgoing>): Promise<void> {
  const { clock, signal } = dialling;
  async function dialEach(): Promise<void> {
    const target = dialling.target();
    for (const url of target.urls) {
      if (signal.aborted) return;
      await holdLink(url, target, dialling).catch((error: unknown) => {
        if (!signal.aborted) dialling.failed(url, connectionFault(url, error, target));
      });
    }
  }
  return keepTrying(dialEach, { clock, signal, pauses: PAUSES });
}

async function holdLink<Outgoing>(url: string, target: Target, dialling: Dialling<Outgoing>): Promise<void> {
  const { clock, signal } = dialling;
  const limits = { handshakeTimeout: HANDSHAKE_TIMEOUT_MS, maxPayload: MAX_FRAME_BYTES };
  const socket = await openWebSocket(url, dialling.path, target, { ...limits, signal });
  await new Promise<void>((resolve) => {
    const hangUp = (): void => link.close('shutting down');
    const forward: LinkHandlers = {
      message: (message) => handlers.message(message),
      stream: (request, stream) => (handlers.stream ? handlers.stream(request, stream) : stream.destroy()),
      closed(reason) {
        signal.removeEventListener('abort', hangUp);
        handlers.closed(reason);
        resolve();
      },
    };
    const link = linkOver<Outgoing>(socket, forward, { clock, silentHeartbeats: SILENT_HEARTBEATS });
    const handlers = dialling.connected(link);
    signal.addEventListener('abort', hangUp);
  });
}
