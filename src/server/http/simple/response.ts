import { EventEmitter } from 'node:events';
import { STATUS_CODES } from 'node:http';
import type { Socket } from 'node:net';

let date = { second: 0, line: '' };

function dateLine(): string {
  const second = Math.floor(Date.now() / 1000);
  if (second !== date.second) date = { second, line: `Date: ${new Date(second * 1000).toUTCString()}\r\n` };
  return date.line;
}

/**
 * The part of `ServerResponse` that a simple route may use, with the events `drain` and `close`. It does not check
 * header values, so none may come from a caller.
 */
export class SimpleResponse extends EventEmitter {
  statusCode = 200;
  headersSent = false;
  writableEnded = false;
  /** Goes out with the first piece of the body. */
  #head = '';
  #isChunked = false;

  constructor(
    private readonly socket: Socket,
    /** Header lines about the connection. */
    private readonly keepAlive: string,
    /** Called once the socket has taken the whole response. */
    private readonly sent: () => void,
  ) {
    super();
  }

  get destroyed(): boolean {
    return !this.socket.writable;
  }

  destroy(): void {
    this.socket.destroy();
  }

  writeHead(status: number, headers: Readonly<Record<string, string | number>>): this {
    let head = `HTTP/1.1 ${status} ${STATUS_CODES[status]}\r\n`;
    for (const name in headers) head += `${name}: ${headers[name]}\r\n`;
    this.#isChunked = headers['Content-Length'] === undefined;
    this.#head = `${head}${dateLine()}${this.keepAlive}${this.#isChunked ? 'Transfer-Encoding: chunked\r\n' : ''}\r\n`;
    this.statusCode = status;
    this.headersSent = true;
    return this;
  }

  write(piece: string, encoding: BufferEncoding = 'utf8'): boolean {
    return this.#send(piece, encoding, '');
  }

  end(piece: string, encoding: BufferEncoding = 'utf8'): void {
    this.writableEnded = true;
    // Or a client that asks and never reads would fill the server's memory.
    if (this.#send(piece, encoding, this.#isChunked ? '0\r\n\r\n' : '')) this.sent();
    else this.socket.once('drain', this.sent);
  }

  #send(piece: string, encoding: BufferEncoding, ending: string): boolean {
    if (this.destroyed) return false;
    const framed =
      this.#isChunked && piece !== '' ? `${Buffer.byteLength(piece, encoding).toString(16)}\r\n${piece}\r\n` : piece;
    const text = this.#head + framed + ending;
    this.#head = '';
    return this.socket.write(text, encoding);
  }
}
