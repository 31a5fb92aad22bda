import { constants, type IncomingHttpHeaders, type ServerHttp2Stream } from 'node:http2';
import type { OpenConnection } from '../connection-limit.js';
import { refusal } from '../http/answers.js';
import { BodyRelay, chunk, lastChunk } from '../http/body.js';
import { Exchange } from '../http/exchange.js';
import type { Origin } from '../http/forwarding.js';
import { HttpFault, readRequestHead, type RequestHead, type ResponseHead } from '../http/head.js';
import type { HttpParts } from '../http/parts.js';
import type { Client } from '../http/sides.js';
import type { Pool } from '../table/pool.js';
import { linesOf, oneLine, withLines } from './fields.js';
import { writeBody } from './write.js';

/** A client that is still sending after its whole answer is told to stop, once it has had this long to read that. */
const LINGER_MS = 1000;

function requestOf(headers: IncomingHttpHeaders, isChunked: boolean): RequestHead {
  const { ':method': method = '', ':path': path = '/', ':authority': authority = headers.host ?? '' } = headers;
  return readRequestHead(
    `${oneLine(`${method} ${path}`)} HTTP/1.1\r\nHost: ${oneLine(authority)}\r\n${linesOf(headers, 'host')}` +
      (isChunked ? 'Transfer-Encoding: chunked\r\n\r\n' : '\r\n'),
  );
}

/** One request of an HTTP/2 client. */
export class ClientStream implements OpenConnection, Client {
  readonly isHttp2 = true;
  readonly isStream = true;
  readonly busySinceMs: number;
  unread = '';

  #exchange: Exchange | undefined;
  #endedAtMs: number;
  #isAdvancing = false;
  #isCut = false;

  constructor(
    private readonly stream: ServerHttp2Stream,
    readonly origin: Origin,
    private readonly parts: HttpParts,
    closed: (wasReset: boolean) => void,
  ) {
    this.busySinceMs = this.#endedAtMs = parts.clock.monotonicMs();
    parts.connections.makeRoom(this.busySinceMs);
    parts.connections.add(this);
    stream.on('error', () => {});
    stream.on('drain', () => this.#exchange?.clientDrained());
    stream.on('close', () => {
      closed(this.#exchange !== undefined);
      this.#closed();
    });
  }

  get pool(): Pool | undefined {
    return this.#exchange?.pool;
  }

  get progressAtMs(): number {
    return this.#exchange?.progressAtMs ?? this.#endedAtMs;
  }

  get awaitsClient(): boolean {
    return this.#exchange?.awaitsClient ?? true;
  }

  get isEndless(): boolean {
    return this.#exchange?.isEndless === true;
  }

  get isBehind(): boolean {
    return this.stream.writableNeedDrain;
  }

  start(headers: IncomingHttpHeaders): void {
    const { stream, parts } = this;
    const isChunked = !stream.endAfterHeaders && headers['content-length'] === undefined;
    try {
      this.#exchange = new Exchange(requestOf(headers, isChunked), this, parts, this.busySinceMs);
      if (!stream.endAfterHeaders) this.#readBody(isChunked);
      this.#exchange.start();
    } catch (error) {
      if (error instanceof HttpFault) return this.#refuse(error);
      parts.logger.error({ cause: (error as Error).stack }, 'a request failed in the router');
      this.destroy();
    }
  }

  tick(nowMs: number): void {
    if (this.#exchange) return this.#exchange.tick(nowMs);
    const waitedMs = nowMs - this.#endedAtMs;
    if (waitedMs > this.parts.limits.clientSilenceMs) this.destroy();
    else if (waitedMs > LINGER_MS && this.stream.state.localClose) this.stream.close(constants.NGHTTP2_NO_ERROR);
  }

  /** `close` would first end the response, as if it were whole. It waits a turn for the reason that a connection does. */
  destroy(): void {
    setImmediate(() => this.stream.destroy(new Error('cut off')));
    this.#isCut = true;
    this.#closed();
  }

  advance(): void {
    if (this.#isAdvancing || this.stream.endAfterHeaders) return;
    this.#isAdvancing = true;
    if (this.unread !== '' && this.#exchange?.takesBody) this.unread = this.#exchange.takeBody(this.unread);
    this.#isAdvancing = false;
    if (!this.#exchange) this.unread = '';
    if (this.unread !== '') this.stream.pause();
    else if (this.stream.isPaused()) this.stream.resume();
  }

  inform({ status, fields }: ResponseHead): void {
    if (this.#isOpen) this.stream.additionalHeaders(withLines({ ':status': status }, fields.passed));
  }

  respond(_request: RequestHead | undefined, { status, fields }: ResponseHead, start: string, body: BodyRelay): void {
    if (!this.#isOpen) return;
    const headers = withLines({ ':status': status }, fields.passed);
    if (fields.contentLength !== undefined && status !== 204) headers['content-length'] = fields.contentLength;
    // gRPC reports an early error in headers that end the stream.
    const endStream = body.done && start === '' && body.trailers === '';
    const waitForTrailers = body.done ? body.trailers !== '' : body.framing === 'chunked';
    this.stream.respond(headers, { endStream, waitForTrailers });
    if (waitForTrailers) this.stream.once('wantTrailers', () => this.stream.sendTrailers(withLines({}, body.trailers)));
    this.send(start, body);
  }

  send(output: string, body: BodyRelay): void {
    if (this.#isOpen) writeBody(this.stream, output, body.done);
  }

  exchangeEnded(nowMs: number): void {
    [this.#exchange, this.#endedAtMs] = [undefined, nowMs];
    this.advance();
  }

  get #isOpen(): boolean {
    return !this.#isCut && !this.stream.closed && !this.stream.destroyed;
  }

  #readBody(isChunked: boolean): void {
    const { stream } = this;
    const add = (text: string): void => {
      this.unread += text;
      this.advance();
    };
    stream.on('data', (data: Buffer) => add(isChunked ? chunk(data.toString('latin1')) : data.toString('latin1')));
    if (!isChunked) return;
    let trailers = '';
    stream.on('trailers', (headers: IncomingHttpHeaders) => (trailers = linesOf(headers)));
    // A reset ends the stream too, but not the body.
    stream.on('end', () => this.#isOpen && add(lastChunk(trailers)));
  }

  #refuse({ status, message }: HttpFault): void {
    this.parts.stats.countRequest(status, 0);
    this.parts.accessLog?.writeUnread(this.origin, status, message);
    const { response, text } = refusal(status, message);
    const body = new BodyRelay(text.length, false);
    this.respond(undefined, response, body.take(text), body);
  }

  #closed(): void {
    this.#exchange?.clientLeft();
    this.#exchange = undefined;
    this.parts.connections.remove(this);
  }
}
