// Diego ends each chunk's size line with a bare `;`, which Node's HTTP parser refuses even in its lenient mode. So
// streams are read straight from a socket.
import { once } from 'node:events';
import { validateHeaderValue } from 'node:http';
import net, { type Socket } from 'node:net';
import tls from 'node:tls';
import { BbsError } from '../../model/errors.js';
import { withoutBrackets } from '../../platform/addresses.js';
import { Miss } from '../failover.js';
import type { Target } from '../target.js';
import type { Exchange } from './exchange.js';
import { isTimeout, missOf, statusError, timeoutError } from './errors.js';

const MAX_LINE_BYTES = 16 * 1024;
const MAX_HEADERS = 200;
/** Diego sends no heartbeat, so only TCP can notice that it is gone. */
const KEEP_ALIVE_MS = 15_000;

const invalid = (why: string): BbsError => new BbsError('InvalidResponse', `not an event stream: ${why}`);

/** The answer on one socket. Its bytes are read as Latin-1 text: all that matters in a stream is ASCII. */
export class StreamResponse {
  /** How long a read may wait. 0 is for ever. */
  silenceLimitMs = 0;
  readonly #arrivals: AsyncIterator<string>;
  #unread = '';
  #chunked = false;

  constructor(private readonly socket: Socket) {
    this.#arrivals = socket.setEncoding('latin1')[Symbol.asyncIterator]();
    socket.on('timeout', () => socket.destroy(timeoutError(this.silenceLimitMs)));
  }

  async #fill(): Promise<boolean> {
    this.socket.setTimeout(this.silenceLimitMs);
    const next = await this.#arrivals.next();
    this.socket.setTimeout(0);
    if (!next.done) this.#unread += next.value;
    return !next.done;
  }

  async #more(): Promise<void> {
    if (!(await this.#fill())) throw new Error('the connection closed');
  }

  #take(length: number): string {
    const text = this.#unread.slice(0, length);
    this.#unread = this.#unread.slice(length);
    return text;
  }

  async #line(): Promise<string> {
    while (!this.#unread.includes('\n')) {
      if (this.#unread.length > MAX_LINE_BYTES) throw invalid('a line of its framing is too long');
      await this.#more();
    }
    return this.#take(this.#unread.indexOf('\n') + 1).trim();
  }

  async readHead(url: URL): Promise<void> {
    const status = /^HTTP\/1\.[01] (\d{3})/.exec(await this.#line())?.[1];
    if (!status) throw invalid(`${url.origin} does not speak HTTP`);
    if (status !== '200') throw statusError(Number(status), url);
    const headers: string[] = [];
    for (let line = await this.#line(); line !== ''; line = await this.#line()) {
      if (headers.push(line) > MAX_HEADERS) throw invalid('it has too many headers');
    }
    if (!headers.some((line) => /^content-type:\s*text\/event-stream/i.test(line))) {
      throw invalid(`${url.href} answered with another content type`);
    }
    this.#chunked = headers.some((line) => /^transfer-encoding:.*chunked/i.test(line));
  }

  /** Ends if the server ends the body cleanly, and throws if the connection breaks. */
  async *body(): AsyncGenerator<string> {
    if (!this.#chunked) {
      do yield this.#take(this.#unread.length);
      while (await this.#fill());
      return;
    }
    for (;;) {
      const size = /^([0-9a-f]{1,12})\s*(;.*)?$/i.exec(await this.#line())?.[1];
      if (!size) throw invalid('a chunk has no size');
      let left = parseInt(size, 16);
      if (left === 0) return;
      while (left > 0) {
        if (this.#unread === '') await this.#more();
        const text = this.#take(left);
        left -= text.length;
        yield text;
      }
      if ((await this.#line()) !== '') throw invalid('a chunk is longer than its size');
    }
  }
}

function connect(url: URL, credentials: Target['tls']): Socket {
  const host = withoutBrackets(url.hostname);
  if (url.protocol === 'http:') return net.connect({ host, port: Number(url.port || 80) });
  const servername = net.isIP(host) ? undefined : host;
  return tls.connect({ servername, ...credentials, host, port: Number(url.port || 443) });
}

function requestHead(url: URL, { method, headers, body }: Exchange): string {
  const fields = Object.entries({ ...headers, host: url.host, 'content-length': String(body.length) });
  for (const [name, value] of fields) validateHeaderValue(name, value);
  return [`${method} ${url.pathname} HTTP/1.1`, ...fields.map((field) => field.join(': ')), '', ''].join('\r\n');
}

/** Resolves once the server has sent its headers, and so has subscribed. The signal ends the stream at any time. */
export async function openStream(url: URL, exchange: Exchange, credentials: Target['tls']): Promise<StreamResponse> {
  const { signal, timeoutMs } = exchange;
  const head = requestHead(url, exchange);
  const socket = connect(url, credentials).setKeepAlive(true, KEEP_ALIVE_MS);
  const abort = (): void => void socket.destroy(new Error('aborted'));
  signal?.addEventListener('abort', abort);
  // A fault is reported by the next read.
  socket.on('error', () => {}).once('close', () => signal?.removeEventListener('abort', abort));
  const timer = setTimeout(() => socket.destroy(timeoutError(timeoutMs)), timeoutMs);
  try {
    await once(socket, url.protocol === 'http:' ? 'connect' : 'secureConnect');
    socket.write(Buffer.concat([Buffer.from(head, 'latin1'), exchange.body]));
    const response = new StreamResponse(socket);
    await response.readHead(url);
    return response;
  } catch (error) {
    socket.destroy();
    throw error instanceof Miss || (error instanceof BbsError && !isTimeout(error)) ? error : missOf(error, false);
  } finally {
    clearTimeout(timer);
  }
}
