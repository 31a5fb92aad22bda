import {
  type ClientHttp2Session,
  type ClientHttp2Stream,
  connect,
  constants,
  type IncomingHttpHeaders,
} from 'node:http2';
import { STATUS_CODES } from 'node:http';
import type { Clock } from '../../platform/clock.js';
import { dial, TCP_KEEP_ALIVE_MS } from '../attempts.js';
import { type BodyRelay, chunk, lastChunk } from '../http/body.js';
import { forwardingLines, type Origin, schemeOf } from '../http/forwarding.js';
import type { RequestHead } from '../http/head.js';
import type { Upstream, UpstreamUser } from '../http/sides.js';
import type { Backend } from '../table/instances.js';
import { CONNECTION_WINDOW_BYTES, linesOf, SESSION_LIMITS, SETTINGS, withLines } from './fields.js';
import { writeBody } from './write.js';

/** The least that a server should allow. More would only make one slow connection hold up more calls. */
const MAX_STREAMS = 100;

/** An HTTP/2 connection to an instance, without TLS. No request goes on it until the instance has shown that it speaks that. */
export class Http2Link {
  readonly session: ClientHttp2Session;
  isReady = false;
  readonly #streams = new Set<Http2Upstream>();
  #maxStreams = MAX_STREAMS;
  #idleSinceMs = 0;
  #isAbandoned = false;

  constructor(
    private readonly backend: Backend,
    private readonly clock: Clock,
  ) {
    const socket = dial(backend).setKeepAlive(true, TCP_KEEP_ALIVE_MS);
    let failure = new Error('it does not speak HTTP/2');
    const options = { ...SESSION_LIMITS, settings: SETTINGS, createConnection: () => socket };
    const session = (this.session = connect('http://instance', options));
    // The socket is half open, and would outlast the session.
    socket.on('end', () => socket.destroy());
    session.on('error', (error: NodeJS.ErrnoException) => error.syscall === 'connect' && (failure = error));
    session.on('remoteSettings', ({ maxConcurrentStreams = MAX_STREAMS }) => {
      this.#maxStreams = Math.min(MAX_STREAMS, maxConcurrentStreams);
      if (this.isReady || session.destroyed) return;
      this.isReady = true;
      session.setLocalWindowSize(CONNECTION_WINDOW_BYTES);
      for (const stream of [...this.#streams]) stream.user?.connected();
    });
    session.on('close', () => {
      if (!this.isReady) for (const stream of [...this.#streams]) stream.user?.lost(failure);
    });
  }

  get isClosed(): boolean {
    return this.session.closed || this.session.destroyed;
  }

  get hasRoom(): boolean {
    return !this.isClosed && !this.#isAbandoned && this.#streams.size < this.#maxStreams;
  }

  stream(): Upstream {
    const stream = new Http2Upstream(this);
    this.#streams.add(stream);
    return stream;
  }

  remove(stream: Http2Upstream): void {
    // A request gave up waiting for it, so the next had better try another.
    if (!this.isReady) this.#isAbandoned = true;
    if (!this.#streams.delete(stream) || this.#streams.size > 0) return;
    this.#idleSinceMs = this.clock.monotonicMs();
    if (this.#isAbandoned || this.backend.instance.listings === 0) this.closeIfIdleSince(Infinity);
  }

  closeIfIdleSince(sinceMs: number): void {
    if (this.#streams.size > 0 || this.#idleSinceMs >= sinceMs) return;
    this.#isAbandoned = true;
    // Node can abort if a session is destroyed from one of its own events.
    setImmediate(() => this.session.destroy());
  }
}

/** The response's head in HTTP/1.1. Only a chunked body can have trailers, so one that may have them loses its length. */
function headOf(headers: IncomingHttpHeaders, isChunked: boolean, isEmpty: boolean): string {
  const status = Number(headers[':status']);
  const framing = isChunked ? 'Transfer-Encoding: chunked\r\n' : isEmpty ? 'Content-Length: 0\r\n' : '';
  const lines = linesOf(headers, framing === '' ? undefined : 'content-length');
  return `HTTP/1.1 ${status} ${STATUS_CODES[status] ?? ''}\r\n${lines}${framing}\r\n`;
}

class Http2Upstream implements Upstream {
  readonly isHttp2 = true;
  readonly isReused: boolean;
  user: UpstreamUser | undefined;
  #stream: ClientHttp2Stream | undefined;
  readonly #cancel = new AbortController();

  constructor(private readonly link: Http2Link) {
    this.isReused = link.isReady;
  }

  get isBehind(): boolean {
    return this.#stream?.writableNeedDrain === true;
  }

  open(user: UpstreamUser): void {
    this.user = user;
    if (this.link.isReady) user.connected();
  }

  ask(request: RequestHead, origin: Origin, start: string, body: BodyRelay): void {
    const { method, target, authority, fields } = request;
    const own = { ':method': method, ':scheme': schemeOf(request, origin), ':authority': authority, ':path': target };
    const headers = withLines({ ...own, te: 'trailers' }, fields.passed + forwardingLines(request, origin));
    if (fields.contentLength !== undefined) headers['content-length'] = fields.contentLength;
    const options = {
      endStream: body.framing === 0,
      waitForTrailers: body.framing === 'chunked',
      signal: this.#cancel.signal,
    };
    const stream = (this.#stream = this.link.session.request(headers, options));
    stream.once('wantTrailers', () => stream.sendTrailers(withLines({}, body.trailers)));
    this.#listen(stream, method);
    this.send(start, body);
  }

  send(output: string, body: BodyRelay): void {
    writeBody(this.#stream!, output, body.done);
  }

  pause(): void {
    this.#stream?.pause();
  }

  resume(): void {
    this.#stream?.resume();
  }

  /** The frame that ends the stream may still be on its way. */
  release(): void {
    this.user = undefined;
    this.#stream!.resume();
    this.link.remove(this);
  }

  close(): void {
    // `close` would first end a body that has no trailers, as if it were whole.
    setImmediate(() => this.#cancel.abort());
    this.user = undefined;
    this.link.remove(this);
  }

  #listen(stream: ClientHttp2Stream, method: string): void {
    let [isChunked, trailers] = [false, ''];
    const pass = (text: string): void => this.user?.received(text);
    stream.on('headers', (headers: IncomingHttpHeaders) => pass(headOf(headers, false, false)));
    stream.on('response', (headers, flags) => {
      const hasBody = method !== 'HEAD' && headers[':status'] !== 204 && headers[':status'] !== 304;
      const isEmpty = hasBody && (flags & constants.NGHTTP2_FLAG_END_STREAM) !== 0;
      const mayHaveTrailers = 'trailer' in headers || headers['content-type']?.startsWith('application/grpc') === true;
      isChunked = hasBody && !isEmpty && (mayHaveTrailers || headers['content-length'] === undefined);
      pass(headOf(headers, isChunked, isEmpty));
    });
    stream.on('data', (data: Buffer) => pass(isChunked ? chunk(data.toString('latin1')) : data.toString('latin1')));
    stream.on('trailers', (headers: IncomingHttpHeaders) => (trailers = linesOf(headers)));
    // A reset ends the stream too, but not the body.
    stream.on('end', () => isChunked && !stream.rstCode && !stream.destroyed && pass(lastChunk(trailers)));
    stream.on('drain', () => this.user?.drained());
    stream.on('error', () => {});
    stream.on('close', () => this.user?.lost(new Error('the stream was reset')));
  }
}
