import http from 'node:http';
import https from 'node:https';
import { BbsError } from '../../model/errors.js';
import { requestTo, type Server } from '../failover.js';
import type { Target } from '../target.js';
import { missOf, statusError, timeoutError } from './errors.js';

export const PROTOBUF = 'application/x-protobuf';
const MAX_RESPONSE_BYTES = 2 ** 30;
const MAX_CONNECTIONS = 64;
/** Shorter than servers keep an idle connection, so that a write is not sent into one that is closing. */
const IDLE_MS = 4000;

export interface Exchange {
  method: string;
  headers: Record<string, string>;
  body: Uint8Array;
  timeoutMs: number;
  signal: AbortSignal | undefined;
}

/** Sends single requests over connections that are kept open. */
export class Connections {
  readonly #plain: http.Agent;
  readonly #secure: https.Agent;

  constructor(tls: Target['tls']) {
    const options = { keepAlive: true, maxSockets: MAX_CONNECTIONS, timeout: IDLE_MS };
    this.#plain = new http.Agent(options);
    this.#secure = new https.Agent({ ...options, ...tls });
  }

  close(): void {
    this.#plain.destroy();
    this.#secure.destroy();
  }

  /** Resolves to the body of a successful answer. */
  send(server: Server, path: string, { method, headers, body, timeoutMs, signal }: Exchange): Promise<Uint8Array> {
    const url = new URL(path, server.url);
    const agent = url.protocol === 'https:' ? this.#secure : this.#plain;
    const { request, isConnected } = requestTo(server, { path, method, headers, agent, signal });
    let timer: NodeJS.Timeout;
    const answer = new Promise<Uint8Array>((resolve, reject) => {
      const fail = (error: Error): void => {
        reject(error);
        request.destroy();
      };
      const broken = (cause: unknown): void => fail(missOf(cause, isConnected()));
      timer = setTimeout(() => broken(timeoutError(timeoutMs)), timeoutMs);
      request.on('error', broken);
      request.on('response', (response) => {
        response.on('error', broken);
        if (response.statusCode !== 200) return fail(statusError(response.statusCode ?? 0, url));
        if (!response.headers['content-type']?.startsWith(PROTOBUF)) {
          return fail(new BbsError('InvalidResponse', `${url.href} did not answer in protobuf: is it a BBS?`));
        }
        const chunks: Buffer[] = [];
        let size = 0;
        response.on('data', (chunk: Buffer) => {
          size += chunk.length;
          if (size <= MAX_RESPONSE_BYTES) chunks.push(chunk);
          else fail(new BbsError('InvalidResponse', `the answer of ${url.href} is over 1 GiB: narrow the filter`));
        });
        response.on('end', () => resolve(Buffer.concat(chunks)));
      });
      request.end(body);
    });
    return answer.finally(() => clearTimeout(timer));
  }
}
