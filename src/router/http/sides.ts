// The two sides of an exchange. Each hands over what it reads in the form of HTTP/1.1, so that one parser checks it all.
import type { Socket } from 'node:net';
import type { Attempts } from '../attempts.js';
import type { BodyRelay } from './body.js';
import type { Origin } from './forwarding.js';
import type { RequestHead, ResponseHead } from './head.js';

/** The HTTP/1 connection or HTTP/2 stream that a request came over. */
export interface Client {
  readonly origin: Origin;
  readonly isHttp2: boolean;
  /** It has yet to take what it was sent. */
  readonly isBehind: boolean;
  /** Read and not yet dealt with. Reading pauses while it cannot be. */
  unread: string;
  /** The exchange can take more of the body. */
  advance(): void;
  /** Sends a status below 200. */
  inform(response: ResponseHead): void;
  /** Sends the head, with what there is of the body. */
  respond(request: RequestHead, response: ResponseHead, start: string, body: BodyRelay): void;
  send(output: string, body: BodyRelay): void;
  exchangeEnded(nowMs: number): void;
  becomeTunnel?(upstream: Socket, attempts: Attempts): void;
  destroy(): void;
}

/** An HTTP/1 connection or HTTP/2 stream to an instance. */
export interface Upstream {
  readonly isHttp2: boolean;
  /** It has yet to take what it was sent. */
  readonly isBehind: boolean;
  /** It has carried other requests, so the instance may be closing it. */
  readonly isReused: boolean;
  /** Calls `connected` at once if it is. */
  open(user: UpstreamUser): void;
  /** Sends the head, with what there is of the body. */
  ask(request: RequestHead, origin: Origin, start: string, body: BodyRelay, nowMs: number): void;
  send(output: string, body: BodyRelay): void;
  pause(): void;
  resume(): void;
  /** Both messages are complete. */
  release(response: ResponseHead, reusable: boolean, nowMs: number): void;
  /** Gives the socket up, for a tunnel. */
  detach?(): Socket;
  close(): void;
}

export interface UpstreamUser {
  connected(): void;
  received(data: string): void;
  drained(): void;
  /** Without an error, the instance ended the connection in good order. */
  lost(error: Error | undefined): void;
}
