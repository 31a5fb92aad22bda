import type { IncomingMessage } from 'node:http';
import type { Socket } from 'node:net';
import { type SimpleHead, simpleHeadOf } from './head.js';
import { SimpleResponse } from './response.js';

const NO_BYTES: Buffer = Buffer.alloc(0);
/** Each piece of a body is joined to those before it, which would cost too much for a trickle. */
const MAX_PIECES = 64;

/** The part of `IncomingMessage` that a simple route may use. `readBody` gives it the body. */
export interface SimpleRequest extends Pick<IncomingMessage, 'method' | 'url' | 'headers' | 'socket'> {
  readonly wholeBody: Buffer;
}

export interface ConnectionParts {
  readonly keepAlive: string;
  isSimpleRoute(path: string): boolean;
  serve(request: SimpleRequest, response: SimpleResponse): void;
  /** Gives the socket to Node's HTTP server, for good. */
  handOver(socket: Socket): void;
}

/** Serves a connection's requests, one at a time, until one is not simple. From its first byte on, Node takes over. */
export class SimpleConnection {
  /** Counted up from outside, and reset whenever it gets on. */
  quietTicks = 0;
  /** Always begins where a request does. */
  #unread = NO_BYTES;
  #head: SimpleHead | undefined;
  #pieces = 0;
  #response: SimpleResponse | undefined;

  readonly #listeners = Object.entries({
    data: (piece: Buffer) => {
      this.#unread = this.#unread.length === 0 ? piece : Buffer.concat([this.#unread, piece]);
      // Requests that are sent ahead wait in the network, not here.
      if (this.#response) this.socket.pause();
      else this.#read();
    },
    drain: () => {
      this.quietTicks = 0;
      this.#response?.emit('drain');
    },
    end: () => this.socket.end(),
    error: () => this.socket.destroy(),
    close: () => {
      this.#closeResponse();
      this.ended(this);
    },
  });

  constructor(
    private readonly socket: Socket,
    private readonly parts: ConnectionParts,
    /** It has closed, or has been handed over. */
    private readonly ended: (connection: SimpleConnection) => void,
  ) {
    for (const [event, listener] of this.#listeners) socket.on(event, listener);
  }

  closeIfIdle(): void {
    if (!this.#response && this.#unread.length === 0 && this.socket.writableLength === 0) this.socket.destroy();
  }

  /** For a connection that has been quiet for long. Node has the time limits for a request that is slow to arrive. */
  expire(): void {
    if (this.#head) this.#handOver();
    else if (!this.#response || this.#response.writableEnded) this.socket.destroy();
  }

  #read(): void {
    const { socket, parts } = this;
    if (!socket.writable) return;
    const [bytes, head] = [this.#unread, (this.#head ??= simpleHeadOf(this.#unread))];
    if (!head || !parts.isSimpleRoute(head.url) || ++this.#pieces > MAX_PIECES) return this.#handOver();
    if (bytes.length < head.bodyEnd) return void socket.resume();
    this.#unread = bytes.length === head.bodyEnd ? NO_BYTES : bytes.subarray(head.bodyEnd);
    this.#head = undefined;
    this.#pieces = this.quietTicks = 0;
    this.#response = new SimpleResponse(socket, parts.keepAlive, this.#sent);
    const { url, headers, bodyStart, bodyEnd } = head;
    parts.serve(
      { method: 'POST', url, headers, socket, wholeBody: bytes.subarray(bodyStart, bodyEnd) },
      this.#response,
    );
  }

  readonly #sent = (): void => {
    this.#closeResponse();
    this.quietTicks = 0;
    if (this.#unread.length > 0) this.#read();
    else this.socket.resume();
  };

  #closeResponse(): void {
    const response = this.#response;
    this.#response = undefined;
    response?.emit('close');
  }

  #handOver(): void {
    const { socket } = this;
    for (const [event, listener] of this.#listeners) socket.off(event, listener);
    this.ended(this);
    // Node's parser reads from below the stream, so it would get later bytes ahead of those in the stream's buffer.
    const unread = Buffer.concat([this.#unread, (socket.pause().read() as Buffer | null) ?? NO_BYTES]);
    this.parts.handOver(socket.resume());
    socket.emit('data', unread);
  }
}
