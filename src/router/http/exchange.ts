import type { Socket } from 'node:net';
import { causeOf } from '../../platform/errors.js';
import { Attempts } from '../attempts.js';
import type { Pool } from '../table/pool.js';
import { BodyRelay, type Framing } from './body.js';
import { headLength, HttpFault, readResponseHead, type RequestHead, type ResponseHead } from './head.js';
import type { HttpParts } from './parts.js';
import { Upstream, type UpstreamUser } from './upstreams.js';
import { forwardedRequest, forwardedResponse, interimResponse, type Origin, refusal } from './write.js';

const DOT_SEGMENT = /(?:\/|\\|%2f|%5c)(?:\.|%2e){2}(?:$|[/\\;]|%2f|%5c)/i;
const CLIENT_LEFT = 499;

/** The connection that a request came over. */
export interface Client extends Origin {
  readonly socket: Socket;
  unread: string;
  advance(): void;
  exchangeEnded(keepAlive: boolean, nowMs: number): void;
  becomeTunnel(upstream: Socket, attempts: Attempts): void;
  destroy(): void;
}

/** Such a request asks for no action, and has no body that would have to be kept. */
function isRepeatable({ method, upgrade, fields }: RequestHead): boolean {
  const isSafe = method === 'GET' || method === 'HEAD' || method === 'OPTIONS';
  return isSafe && !upgrade && !fields.chunked && !fields.contentLength;
}

function framingOf({ method }: RequestHead, { status, fields }: ResponseHead): Framing {
  if (method === 'HEAD' || status === 204 || status === 304) return 0;
  return fields.chunked ? 'chunked' : (fields.contentLength ?? 'close');
}

/**
 * One request and its response.
 *
 * An instance may close an idle connection just as a request is put on it, and nothing then tells whether it was read.
 * So only repeatable requests use an idle connection. Any other gets a new one, and none of it is sent, nor its body
 * read, until that is open: it can go to any number of instances that refuse, and reaches at most one.
 */
export class Exchange implements UpstreamUser {
  pool: Pool | undefined;

  readonly #attempts: Attempts;
  readonly #repeatable: boolean;
  readonly #requestBody: BodyRelay;
  #upstream: Upstream | undefined;
  #phase: 'connecting' | 'asking' | 'responding' | 'over' = 'connecting';
  /** The connection had been idle, and nothing has come over it since. */
  #mayBeStale = false;
  #partialHead = '';
  #responseBody: BodyRelay | undefined;
  #keepsClient = false;
  #keepsUpstream = false;
  #progressAtMs: number;

  constructor(
    private readonly request: RequestHead,
    private readonly client: Client,
    private readonly parts: HttpParts,
    readonly beganAtMs: number,
  ) {
    const { chunked, contentLength = 0 } = request.fields;
    this.#attempts = new Attempts(parts);
    this.#repeatable = isRepeatable(request);
    this.#requestBody = new BodyRelay(chunked ? 'chunked' : contentLength, chunked);
    this.#progressAtMs = beganAtMs;
  }

  /** Whether the next bytes from the client are its body, and can be sent on now. */
  get takesBody(): boolean {
    return !this.#requestBody.done && this.#phase !== 'connecting' && !this.#upstream?.socket.writableNeedDrain;
  }

  get awaitsClient(): boolean {
    return this.takesBody || this.client.socket.writableNeedDrain;
  }

  start(): void {
    this.#attempt(this.#repeatable, this.beganAtMs);
  }

  /** Gives back what is not part of the body. */
  takeBody(data: string): string {
    this.#send('', data);
    return this.#requestBody.rest;
  }

  clientDrained(): void {
    this.#progressAtMs = this.parts.clock.monotonicMs();
    this.#upstream?.socket.resume();
  }

  clientLeft(): void {
    if (this.#phase === 'connecting' || this.#phase === 'asking') this.#count(CLIENT_LEFT);
    this.#end();
  }

  tick(nowMs: number): void {
    const { connectMs, clientSilenceMs, backendSilenceMs } = this.parts.limits;
    const silentMs = nowMs - this.#progressAtMs;
    if (this.#phase === 'connecting') {
      if (silentMs > connectMs) this.lost(new Error('timed out'));
    } else if (this.awaitsClient) {
      if (silentMs > clientSilenceMs) this.#fail(408, `nothing came from the client for ${clientSilenceMs / 1000} s`);
    } else if (silentMs > backendSilenceMs) {
      this.#fail(504, `an instance of ${this.pool!.name} did not answer within ${backendSilenceMs / 1000} s`);
    }
  }

  connected(): void {
    this.#phase = 'asking';
    const head = forwardedRequest(this.request, this.client, this.#repeatable);
    if (this.#requestBody.done) return void this.#upstream!.socket.write(head, 'latin1');
    this.#send(head, this.client.unread);
    this.client.unread = this.#requestBody.rest;
    this.client.advance();
  }

  drained(): void {
    this.#progressAtMs = this.parts.clock.monotonicMs();
    this.client.advance();
  }

  received(data: string): void {
    this.#mayBeStale = false;
    this.#progressAtMs = this.parts.clock.monotonicMs();
    try {
      if (this.#responseBody) this.#relay(this.#responseBody.take(data));
      else this.#readHeads(data);
    } catch (error) {
      this.#fail(502, `an instance of ${this.pool!.name} sent a bad response: ${causeOf(error)}`);
    }
  }

  lost(error: Error | undefined): void {
    const ending = error ? undefined : this.#responseBody?.end();
    if (ending !== undefined) return this.#relay(ending);
    if (this.#phase === 'connecting') this.#attempts.couldNotConnect();
    else if (!this.#mayBeStale) {
      return this.#fail(502, `an instance of ${this.pool!.name} closed the connection without answering`);
    }
    this.#upstream!.close();
    this.#attempt(false, this.parts.clock.monotonicMs(), error);
  }

  #attempt(mayReuse: boolean, nowMs: number, lastError?: Error): void {
    const { host, path } = this.request;
    const table = this.parts.table();
    if (!table) return this.#fail(503, 'the router has not had its routes from the server yet');
    const pool = (this.pool = table.httpPool(host, path));
    if (!pool) {
      return this.#fail(
        404,
        table.hasHost(host) ? `no route of ${host} covers this path` : `no route has the host ${host}`,
      );
    }
    if (pool.path !== '' && DOT_SEGMENT.test(path)) return this.#fail(400, `".." could lead out of ${pool.name}`);

    const backend = this.#attempts.next(pool, nowMs);
    if (!backend) {
      if (this.#attempts.unreachable.length === 0) return this.#fail(503, `${pool.name} has no healthy instance`);
      return this.#fail(503, `no instance of ${pool.name} takes connections: ${whyUnreachable(lastError)}`);
    }
    const idle = mayReuse ? this.parts.upstreams.takeIdle(backend) : undefined;
    this.#upstream = idle ?? new Upstream(backend, this, this.request.upgrade !== undefined);
    this.#upstream.user = this;
    this.#mayBeStale = idle !== undefined;
    this.#phase = 'connecting';
    this.#progressAtMs = nowMs;
    if (idle) this.connected();
  }

  #send(head: string, data: string): void {
    this.#progressAtMs = this.parts.clock.monotonicMs();
    try {
      this.#upstream!.socket.write(head + this.#requestBody.take(data), 'latin1');
    } catch (error) {
      this.#fail(400, causeOf(error));
    }
  }

  #readHeads(data: string): void {
    let [text, seen] = [this.#partialHead + data, this.#partialHead.length];
    for (let length; (length = headLength(text, seen)) > 0; seen = 0) {
      const response = readResponseHead(text.slice(0, length));
      text = text.slice(length);
      if (response.status >= 200) return this.#respond(response, text);
      if (response.status === 101) return this.#switchProtocols(response, text);
      if (this.request.isHttp11) this.#relay(interimResponse(response));
    }
    this.#partialHead = text;
  }

  #respond(response: ResponseHead, data: string): void {
    const { request } = this;
    const framing = framingOf(request, response);
    const hasLength = typeof framing === 'number';
    const chunked = !hasLength && request.isHttp11;
    const body = new BodyRelay(framing, chunked);
    const start = body.take(data);
    this.#keepsClient = this.#canKeepClient() && (hasLength || chunked);
    this.#keepsUpstream = this.#repeatable && response.keepAlive && framing !== 'close';
    this.#responseBody = body;
    this.#phase = 'responding';
    this.#count(response.status, this.#progressAtMs);
    this.#relay(forwardedResponse(request, response, chunked, this.#keepsClient) + start);
  }

  #relay(output: string): void {
    const upstream = this.#upstream!;
    const hasRoom = this.client.socket.write(output, 'latin1');
    if (!this.#responseBody?.done) return void (hasRoom || upstream.socket.pause());
    if (this.#requestBody.done && this.#responseBody.rest === '') {
      this.parts.upstreams.retire(upstream, this.#keepsUpstream, this.#progressAtMs);
      this.#upstream = undefined;
    }
    this.#end();
    this.client.exchangeEnded(this.#keepsClient, this.#progressAtMs);
  }

  #switchProtocols(response: ResponseHead, data: string): void {
    if (!this.request.upgrade || !this.#requestBody.done) throw new HttpFault('it switched protocols unasked');
    this.#count(response.status);
    this.#phase = 'over';
    this.client.socket.write(interimResponse(response) + data, 'latin1');
    this.client.becomeTunnel(this.#upstream!.detach(), this.#attempts);
  }

  #canKeepClient(): boolean {
    return this.request.keepAlive && this.#requestBody.done && !this.parts.stopping.aborted;
  }

  #count(status: number, nowMs = this.parts.clock.monotonicMs()): void {
    this.parts.stats.countRequest(status, nowMs - this.beganAtMs);
  }

  #fail(status: number, why: string): void {
    const begun = this.#phase === 'responding';
    this.#end();
    // Only a broken connection tells a client that a response is incomplete.
    if (begun) return this.client.destroy();
    const keepAlive = this.#canKeepClient();
    this.#count(status);
    this.client.socket.write(refusal(this.request, status, why, keepAlive), 'latin1');
    this.client.exchangeEnded(keepAlive, this.parts.clock.monotonicMs());
  }

  #end(): void {
    this.#phase = 'over';
    this.#upstream?.close();
    this.#attempts.end();
  }
}

/** Node's own message names the instance's address, which is not for clients to see. */
function whyUnreachable(error: Error | undefined): string {
  const cause = causeOf(error ?? 'closed');
  return /\d/.test(cause) ? 'unreachable' : cause;
}
