import type { Duplex } from 'node:stream';
import type { WebSocket } from 'ws';
import { type CancelTimer, type Clock, every } from '../clock.js';
import { messageOf } from '../errors.js';
import { Streams } from './streams.js';

export const MAX_FRAME_BYTES = 64 * 1024 * 1024;
const BATCH_BYTES = 256 * 1024;
const MAX_UNSENT_BYTES = 256 * 1024 * 1024;
const HEARTBEAT_MS = 1000;

/** What ends the streams of a link that has closed, as opposed to a fault that their other end named. */
export class LinkClosed extends Error {}

export interface LinkHandlers {
  /** Messages arrive in the order sent. A throw closes the link. */
  message(message: unknown): void;
  /** Anything arrived, if only a heartbeat. */
  heard?(): void;
  stream?(request: unknown, stream: Duplex): void;
  /** Called once, whichever side ended the link. */
  closed(reason: string): void;
}

/** The sending side of a link, which a simulator can stand in for. */
export interface Link<Outgoing> {
  send(message: Outgoing): void;
  openStream(request: unknown): Duplex;
  /** Sends what is queued, then closes. */
  close(reason: string): void;
}

/**
 * Messages and streams over an open WebSocket. A text frame is a JSON array of messages, and an empty one is a
 * heartbeat. The link closes after `silentHeartbeats` of its own heartbeats with nothing heard: counting those rather
 * than time means that a process which was frozen does not blame its peer.
 */
export function linkOver<Outgoing>(
  socket: WebSocket,
  handlers: LinkHandlers,
  { clock, silentHeartbeats }: { clock: Clock; silentHeartbeats: number },
): Link<Outgoing> {
  let batch: string[] = [];
  let batchBytes = 0;
  let silent = 0;
  let open = true;

  const streams = new Streams(
    (frame, sent) => socket.send(frame, sent),
    (request, stream) => {
      if (!handlers.stream) throw new Error('only the server opens streams');
      handlers.stream(request, stream);
    },
  );

  function flush(): void {
    if (!open || batch.length === 0) return;
    socket.send(`[${batch.join(',')}]`);
    [batch, batchBytes] = [[], 0];
    if (socket.bufferedAmount > MAX_UNSENT_BYTES) end('the peer does not read what is sent');
  }

  function end(reason: string): void {
    if (!open) return;
    open = false;
    stopHeartbeat();
    streams.failAll(new LinkClosed(`the link closed: ${reason}`));
    socket.terminate();
    handlers.closed(reason);
  }

  const stopHeartbeat: CancelTimer = every(clock, HEARTBEAT_MS, () => {
    if (++silent > silentHeartbeats) end(`nothing heard for ${silentHeartbeats} s`);
    else socket.send('[]');
  });

  socket.on('error', (error) => end(error.message));
  socket.on('close', () => end('the peer closed the connection'));
  socket.on('message', (data: Buffer, isBinary) => {
    if (!open) return;
    silent = 0;
    try {
      handlers.heard?.();
      if (isBinary) return streams.receive(data);
      for (const message of JSON.parse(data.toString()) as unknown[]) if (open) handlers.message(message);
    } catch (error) {
      end(`bad message: ${messageOf(error)}`);
    }
  });

  return {
    send(message) {
      if (!open) return;
      const text = JSON.stringify(message);
      if (batch.push(text) === 1) process.nextTick(flush);
      if ((batchBytes += text.length) >= BATCH_BYTES) flush();
    },
    openStream(request) {
      if (!open) throw new Error('the link is closed');
      return streams.open(request);
    },
    close(reason) {
      flush();
      end(reason);
    },
  };
}
