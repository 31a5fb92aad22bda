import { Socket, type SocketConstructorOpts } from 'node:net';
import type { Backend } from '../table/instances.js';
import type { BodyRelay } from './body.js';
import type { Origin } from './forwarding.js';
import type { RequestHead, ResponseHead } from './head.js';
import { readingText } from './shared-buffer.js';
import type { Upstream, UpstreamUser } from './sides.js';
import { forwardedRequest } from './write.js';

type Written = (error?: Error | null) => void;

/**
 * An instance that answers without reading a body, and closes, fails the next write. Its answer is still there to be
 * read, but Node would destroy the socket. So a failed write is dropped, and reading finds the end.
 */
class AnswerKeepingSocket extends Socket {
  hasFailedWrite = false;

  override _write(data: unknown, encoding: BufferEncoding, done: Written): void {
    super._write(data, encoding, this.#forgiving(done));
  }

  override _writev(chunks: { chunk: unknown; encoding: BufferEncoding }[], done: Written): void {
    super._writev!(chunks, this.#forgiving(done));
  }

  #forgiving(done: Written): Written {
    return (error) => {
      if (error) this.hasFailedWrite = true;
      done();
    };
  }
}

/** Who keeps a connection between requests. */
export interface Keeper {
  keep(upstream: Http1Upstream, nowMs: number): void;
  /** The instance was asked to close it, or said that it would. */
  awaitClose(upstream: Http1Upstream, nowMs: number): void;
  /** The instance closed it between requests, without having said so. */
  closedUnasked(upstream: Http1Upstream): void;
  /** For a while, its writes get a connection each. */
  distrust(backend: Backend): void;
}

/** `single` carries one request, and so does `upgrade`, which may then become a tunnel. */
export type Purpose = 'shared' | 'single' | 'upgrade';

export class Http1Upstream implements Upstream {
  readonly isHttp2 = false;
  readonly socket: AnswerKeepingSocket;
  isReused = false;
  /** When its last request was sent. The instance cannot have counted the connection as idle from any earlier. */
  askedAtMs = 0;
  idleSinceMs = 0;
  #user: UpstreamUser | undefined;
  /** Kept, and nothing has come over it since. */
  #isSilent = false;

  constructor(
    readonly backend: Backend,
    private readonly purpose: Purpose,
    private readonly keeper: Keeper,
  ) {
    // Only a stream can be piped.
    const onread = purpose === 'upgrade' ? undefined : readingText((text) => this.#receive(text));
    const options = { allowHalfOpen: true, noDelay: true, onread } as SocketConstructorOpts;
    const socket = (this.socket = new AnswerKeepingSocket(options).connect(backend.port, backend.host));
    if (!onread) socket.on('data', (data: Buffer) => this.#receive(data.toString('latin1')));
    socket.on('connect', () => this.#user?.connected());
    socket.on('drain', () => this.#user?.drained());
    socket.on('end', () => this.#lose(undefined));
    socket.on('error', (error) => this.#lose(error));
  }

  get isBehind(): boolean {
    return this.socket.writableNeedDrain;
  }

  open(user: UpstreamUser): void {
    this.#user = user;
    if (this.isReused) user.connected();
  }

  ask(request: RequestHead, origin: Origin, start: string, _body: BodyRelay, nowMs: number): void {
    this.askedAtMs = nowMs;
    this.socket.write(forwardedRequest(request, origin, this.purpose === 'shared') + start, 'latin1');
  }

  send(output: string): void {
    if (!this.socket.hasFailedWrite) this.socket.write(output, 'latin1');
  }

  pause(): void {
    this.socket.pause();
  }

  resume(): void {
    this.socket.resume();
  }

  release({ keepAlive, fields }: ResponseHead, reusable: boolean, nowMs: number): void {
    this.#user = undefined;
    if (this.socket.destroyed) return;
    if (this.socket.isPaused()) this.socket.resume();
    if (!keepAlive || this.purpose !== 'shared') return this.keeper.awaitClose(this, nowMs);
    if (!reusable || this.socket.hasFailedWrite || this.socket.writableLength > 0) return this.reset();
    this.isReused = this.#isSilent = true;
    if (fields.keepsBriefly) this.keeper.distrust(this.backend);
    this.keeper.keep(this, nowMs);
  }

  detach(): Socket {
    this.#user = undefined;
    return this.socket.removeAllListeners('data').removeAllListeners('end');
  }

  close(): void {
    this.#user = undefined;
    this.socket.destroy();
  }

  /** The side that closes first keeps its port in TIME_WAIT, and the router would run out of ports. A reset keeps none. */
  reset(): void {
    this.#user = undefined;
    if (!this.socket.destroyed) this.socket.resetAndDestroy();
  }

  #receive(data: string): void {
    if (!this.#user) return this.#lose(undefined);
    this.#isSilent = false;
    this.#user.received(data);
  }

  #lose(error: Error | undefined): void {
    const user = this.#user;
    this.close();
    if (this.#isSilent) this.keeper.closedUnasked(this);
    user?.lost(error);
  }
}
