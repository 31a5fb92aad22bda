import type { BlockList } from 'node:net';
import { formatAddress } from '../platform/addresses.js';
import { type Clock, wallTimeMs } from '../platform/clock.js';
import { clientOf, schemeOf } from './http/forwarding.js';
import type { RequestHead } from './http/head.js';
import type { Client } from './http/sides.js';
import type { Backend } from './table/instances.js';

export interface Served {
  readonly request: RequestHead;
  readonly client: Client;
  readonly status: number;
  readonly bytesIn: number;
  readonly bytesOut: number;
  readonly beganAtMs: number;
  readonly route: string | undefined;
  readonly processGuid: string | undefined;
  readonly backend: Backend | undefined;
  /** Why the router answered itself, or the answer was cut short. */
  readonly error: string | undefined;
}

const USER_AGENT = /^user-agent:[ \t]*(.*)/im;
const REQUEST_ID = /^x-request-id:[ \t]*(.*)/im;

/** Heads are held one character a byte. */
const textOf = (bytes: string | undefined): string | undefined => bytes && Buffer.from(bytes, 'latin1').toString();

/** One JSON line for each request. It leaves out the query, which often holds tokens. */
export class AccessLog {
  constructor(
    private readonly append: (line: string) => void,
    private readonly parts: { clock: Clock; trustedProxies?: BlockList },
  ) {}

  write({ request, client, status, bytesIn, bytesOut, beganAtMs, route, processGuid, backend, error }: Served): void {
    const { method, host, path, isHttp11, fields } = request;
    this.#line({
      client: clientOf(request, client.origin, this.parts.trustedProxies),
      scheme: schemeOf(request, client.origin),
      protocol: client.isHttp2 ? 'HTTP/2' : isHttp11 ? 'HTTP/1.1' : 'HTTP/1.0',
      method,
      host,
      path: textOf(path),
      status,
      durationMs: Math.round((this.parts.clock.monotonicMs() - beganAtMs) * 100) / 100,
      bytesIn,
      bytesOut,
      route,
      process: processGuid,
      instance: backend && formatAddress(backend),
      userAgent: textOf(USER_AGENT.exec(fields.passed)?.[1]),
      requestId: textOf(REQUEST_ID.exec(fields.passed)?.[1]),
      error,
    });
  }

  /** For what could not be read as a request. */
  writeUnread({ address }: { address: string }, status: number, error: string): void {
    this.#line({ client: address, status, error });
  }

  #line(fields: object): void {
    const time = new Date(wallTimeMs(this.parts.clock)).toISOString();
    this.append(`${JSON.stringify({ time, ...fields })}\n`);
  }
}
