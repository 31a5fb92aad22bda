import { causeOf } from '../../platform/errors.js';
import { Attempts } from '../attempts.js';
import type { Backend } from '../table/instances.js';
import { Pool } from '../table/pool.js';
import { type Answer, refusal } from './answers.js';
import { BodyRelay, type Framing } from './body.js';
import { chooseRoute } from './choose-route.js';
import { headLength, HttpFault, readResponseHead, type RequestHead, type ResponseHead } from './head.js';
import type { HttpParts } from './parts.js';
import type { Client, Upstream, UpstreamUser } from './sides.js';

const CLIENT_LEFT = 499;
const EVENT_STREAM = /^content-type:[ \t]*text\/event-stream/im;

const hasBody = ({ fields }: RequestHead): boolean => fields.chunked || Boolean(fields.contentLength);

/** Such a request asks for no action, and has no body that would have to be kept. */
function isRepeatable(request: RequestHead): boolean {
  const { method, upgrade } = request;
  return (method === 'GET' || method === 'HEAD' || method === 'OPTIONS') && !upgrade && !hasBody(request);
}

function framingOf({ method }: RequestHead, { status, fields }: ResponseHead): Framing {
  if (method === 'HEAD' || status === 204 || status === 304) return 0;
  return fields.chunked ? 'chunked' : (fields.contentLength ?? 'close');
}

/**
 * One request and its response.
 *
 * None of a request is sent, nor its body read, until a connection is open: it can go to any number of instances that
 * refuse, and reaches at most one. Only a repeatable request is sent again, if a kept connection closes under it.
 */
export class Exchange implements UpstreamUser {
  pool: Pool | undefined;
  /** When either side last moved. */
  progressAtMs: number;

  readonly #attempts: Attempts;
  #backend: Backend | undefined;
  #processGuid: string | undefined;
  #upstream: Upstream | undefined;
  #phase: 'connecting' | 'asking' | 'responding' | 'over' = 'connecting';
  #mayRepeat = false;
  #requestBody: BodyRelay | undefined;
  #partialHead = '';
  #status = 0;
  #response: ResponseHead | undefined;
  #responseBody: BodyRelay | undefined;

  constructor(
    private readonly request: RequestHead,
    private readonly client: Client,
    private readonly parts: HttpParts,
    readonly beganAtMs: number,
  ) {
    this.#attempts = new Attempts(parts);
    this.progressAtMs = beganAtMs;
  }

  get hasWholeRequest(): boolean {
    return this.#requestBody?.done ?? !hasBody(this.request);
  }

  /** Whether the next bytes from the client are its body, and can be sent on now. */
  get takesBody(): boolean {
    return this.#phase !== 'connecting' && !this.hasWholeRequest && !this.#upstream?.isBehind;
  }

  /** A stream that may last for any time, so that a stopping router has no end of it to wait for. */
  get isEndless(): boolean {
    return this.#phase === 'responding' && EVENT_STREAM.test(this.#response!.fields.passed);
  }

  get awaitsClient(): boolean {
    return (this.takesBody && !this.#isCall) || this.client.isBehind;
  }

  /** HTTP/2 from end to end, as for gRPC: like a WebSocket, it may be silent either way for any time. */
  get #isCall(): boolean {
    return this.client.isHttp2 && this.#upstream?.isHttp2 === true && this.request.fields.chunked;
  }

  start(): void {
    this.#attempt(true, this.beganAtMs);
  }

  /** Gives back what is not part of the body. */
  takeBody(data: string): string {
    const body = this.#requestBody!;
    this.progressAtMs = this.parts.clock.monotonicMs();
    try {
      this.#upstream!.send(body.take(data), body);
    } catch (error) {
      this.#fail(400, causeOf(error));
    }
    return body.rest;
  }

  clientDrained(): void {
    this.progressAtMs = this.parts.clock.monotonicMs();
    this.#upstream?.resume();
  }

  clientLeft(): void {
    if (this.#phase === 'connecting' || this.#phase === 'asking') this.#count(CLIENT_LEFT);
    this.#end('the client left');
  }

  tick(nowMs: number): void {
    const { connectMs, clientSilenceMs, backendSilenceMs } = this.parts.limits;
    const silentMs = nowMs - this.progressAtMs;
    if (this.#phase === 'connecting') {
      if (silentMs > connectMs) this.lost(new Error('timed out'));
    } else if (this.awaitsClient) {
      if (silentMs > clientSilenceMs) this.#fail(408, `nothing came from the client for ${clientSilenceMs / 1000} s`);
    } else if (silentMs > backendSilenceMs && !this.#isCall) {
      this.#fail(504, `an instance of ${this.pool!.name} did not answer within ${backendSilenceMs / 1000} s`);
    }
  }

  connected(): void {
    const [{ request, client }, upstream] = [this, this.#upstream!];
    const { chunked, contentLength = 0 } = request.fields;
    const body = (this.#requestBody = new BodyRelay(chunked ? 'chunked' : contentLength, chunked && !upstream.isHttp2));
    this.#phase = 'asking';
    try {
      upstream.ask(request, client.origin, body.take(client.unread), body, this.progressAtMs);
    } catch (error) {
      return this.#fail(400, causeOf(error));
    }
    client.unread = body.rest;
    client.advance();
  }

  drained(): void {
    this.progressAtMs = this.parts.clock.monotonicMs();
    this.client.advance();
  }

  received(data: string): void {
    this.#mayRepeat = false;
    this.progressAtMs = this.parts.clock.monotonicMs();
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
    else if (!this.#mayRepeat) {
      const how = this.#response ? 'in the middle of its answer' : 'without answering';
      return this.#fail(502, `an instance of ${this.pool!.name} closed the connection ${how}`);
    }
    this.#upstream!.close();
    this.#attempt(false, this.parts.clock.monotonicMs(), error);
  }

  #attempt(isFirst: boolean, nowMs: number, lastError?: Error): void {
    const pool = chooseRoute(this.request, this.client.origin, this.parts);
    if (!(pool instanceof Pool)) return this.#answer(pool);
    this.pool = pool;
    const backend = (this.#backend = this.#attempts.next(pool, nowMs));
    this.#processGuid = pool.processOf(backend);
    if (!backend) {
      if (this.#attempts.unreachable.length === 0) return this.#fail(503, `${pool.name} has no healthy instance`);
      return this.#fail(503, `no instance of ${pool.name} takes connections: ${whyUnreachable(lastError)}`);
    }
    const upstream = (this.#upstream = this.#upstreamTo(backend, isFirst, nowMs));
    this.#mayRepeat = isFirst && upstream.isReused && isRepeatable(this.request);
    this.#phase = 'connecting';
    this.progressAtMs = nowMs;
    upstream.open(this);
  }

  #upstreamTo(backend: Backend, isFirst: boolean, nowMs: number): Upstream {
    const { upstreams } = this.parts;
    if (this.request.upgrade) return upstreams.connect(backend, 'upgrade');
    const route = this.pool!.httpRouteTo(backend);
    if (route?.protocol === 'http2') return upstreams.http2Stream(backend);
    if (isRepeatable(this.request))
      return (isFirst && upstreams.takeIdle(backend)) || upstreams.connect(backend, 'shared');
    return route?.keepAlive === 'reads' ? upstreams.connect(backend, 'single') : upstreams.takeFresh(backend, nowMs);
  }

  #readHeads(data: string): void {
    let [text, seen] = [this.#partialHead + data, this.#partialHead.length];
    for (let length; (length = headLength(text, seen)) > 0; seen = 0) {
      const response = readResponseHead(text.slice(0, length));
      text = text.slice(length);
      if (response.status >= 200) return this.#respond(response, text);
      if (response.status === 101) return this.#switchProtocols(response, text);
      if (this.request.isHttp11) this.client.inform(response);
      if (this.client.isBehind) this.#upstream!.pause();
    }
    this.#partialHead = text;
  }

  #respond(response: ResponseHead, data: string): void {
    const { request, client } = this;
    const framing = framingOf(request, response);
    const body = new BodyRelay(framing, typeof framing !== 'number' && request.isHttp11 && !client.isHttp2);
    client.respond(request, response, body.take(data), body);
    [this.#response, this.#responseBody, this.#phase] = [response, body, 'responding'];
    this.#count(response.status, this.progressAtMs);
    this.#relayed();
  }

  #relay(output: string): void {
    this.client.send(output, this.#responseBody!);
    this.#relayed();
  }

  #relayed(): void {
    const [upstream, response, body] = [this.#upstream!, this.#response!, this.#responseBody!];
    if (!body.done) return void (this.client.isBehind && upstream.pause());
    if (this.hasWholeRequest && body.rest === '') {
      // An instance that refuses a request may not have read its body, and would take that for the next request.
      const isInStep = response.status < 400 || !hasBody(this.request);
      upstream.release(response, isInStep, this.progressAtMs);
      this.#upstream = undefined;
    }
    this.#end();
    this.client.exchangeEnded(this.progressAtMs);
  }

  #switchProtocols(response: ResponseHead, data: string): void {
    if (!this.request.upgrade || !this.hasWholeRequest) throw new HttpFault('it switched protocols unasked');
    this.#count(response.status);
    this.#phase = 'over';
    this.#log();
    this.client.inform(response);
    this.client.send(data, this.#requestBody!);
    this.client.becomeTunnel!(this.#upstream!.detach!(), this.#attempts);
  }

  #fail(status: number, why: string): void {
    if (this.#phase !== 'responding') return this.#answer(refusal(status, why));
    this.#end(why);
    // Only a broken connection tells a client that a response is incomplete.
    this.client.destroy();
  }

  #answer({ response, text, why }: Answer): void {
    const body = (this.#responseBody = new BodyRelay(framingOf(this.request, response), false));
    this.client.respond(this.request, response, body.take(text), body);
    this.#count(response.status);
    this.#end(why);
    this.client.exchangeEnded(this.parts.clock.monotonicMs());
  }

  #count(status: number, nowMs = this.parts.clock.monotonicMs()): void {
    this.#status = status;
    this.parts.stats.countRequest(status, nowMs - this.beganAtMs, this.#processGuid);
  }

  #end(error?: string): void {
    if (this.#phase !== 'over') this.#log(error);
    this.#phase = 'over';
    this.#upstream?.close();
    this.#attempts.end();
  }

  #log(error?: string): void {
    this.parts.accessLog?.write({
      request: this.request,
      client: this.client,
      status: this.#status,
      bytesIn: this.#requestBody?.bytes ?? 0,
      bytesOut: this.#responseBody?.bytes ?? 0,
      beganAtMs: this.beganAtMs,
      route: this.pool?.name,
      processGuid: this.#processGuid,
      backend: this.#backend,
      error,
    });
  }
}

/** Node's own message names the instance's address, which is not for clients to see. */
function whyUnreachable(error: Error | undefined): string {
  const cause = causeOf(error ?? 'closed');
  return /\d\.\d|:\d/.test(cause) ? 'unreachable' : cause;
}
