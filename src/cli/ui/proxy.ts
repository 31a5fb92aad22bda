// Lends the command's credentials to one browser: the one that was given this run's token.
import type { IncomingMessage, RequestListener, ServerResponse } from 'node:http';
import { Readable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import * as z from 'zod';
import type { Endpoint } from '../../api/endpoint.js';
import { ACCESS_ENDED } from '../../api/sign-in.js';
import { type ApiClient, ApiError } from '../../client/api-client.js';
import { messageOf } from '../../platform/errors.js';
import { adminByToken, refuseForeignPages } from '../../server/http/access.js';
import { readBody } from '../../server/http/body.js';
import { HttpError } from '../../server/http/http-error.js';
import { sendJson } from '../../server/http/write.js';

const PAGE_FILE = /^\/ui\/(\w+\.\w+)?$/;
const METHODS = ['GET', 'POST', 'PUT', 'DELETE'] as const;
/** The dashboard's own files come from the server. A script reloads, since a `Refresh` to an address with `#` does not. */
const OUTAGE_PAGE = `<!doctype html><meta name="color-scheme" content="light dark"><title>skep</title>
<p role="alert">skep ui cannot reach the server. This page keeps trying. Workloads run on without the server.</p>
<script>setTimeout(() => location.reload(), 2000)</script>`;
const HOP_BY_HOP = new Set(['connection', 'keep-alive', 'transfer-encoding']);

function refusalFor(error: unknown): HttpError | ApiError {
  // The page would take a plain 401 to be about its own token.
  if (error instanceof ApiError && error.status === 401)
    return new HttpError(401, ACCESS_ENDED, `the server refuses the credentials of skep ui: ${error.message}`);
  if (error instanceof HttpError || error instanceof ApiError) return error;
  return new HttpError(502, 'Unavailable', messageOf(error));
}

async function forward(client: ApiClient, request: IncomingMessage, response: ServerResponse): Promise<void> {
  const method = METHODS.find((known) => known === request.method);
  if (!method) throw new HttpError(405, 'RouterError', `no route takes ${request.method}`);
  const gone = new AbortController();
  response.once('close', () => gone.abort());
  // Held whole, since it may have to go to a second server.
  const bytes = await readBody(request);
  const path = request.url!.replaceAll(':', '%3A');
  const route: Endpoint = {
    method,
    path,
    summary: '',
    roles: [],
    scope: 'cluster',
    input: z.any(),
    output: z.any(),
    upload: true,
  };
  const body = bytes.length > 0 ? () => Readable.from([bytes]) : undefined;
  const answer = await client.open(route, {}, { signal: gone.signal, body });
  const headers = Object.entries(answer.headers).filter(([name]) => !HOP_BY_HOP.has(name));
  response.writeHead(200, Object.fromEntries(headers)).flushHeaders();
  await pipeline(answer, response);
}

export function proxyTo(client: ApiClient, token: string): RequestListener {
  const holdsToken = adminByToken(token);

  async function handle(request: IncomingMessage, response: ServerResponse): Promise<void> {
    refuseForeignPages(request);
    const [path = ''] = request.url!.split('?');
    if (path === '/' || path === '/ui') return void response.writeHead(302, { Location: '/ui/' }).end();
    if (request.method === 'GET' && PAGE_FILE.test(path)) return forward(client, request, response);
    if (!path.startsWith('/api/v1/')) throw new HttpError(404, 'RouterError', 'no such route');
    if (!holdsToken(request)) throw new HttpError(401, 'Unauthorized', 'open the link that skep ui printed');
    return forward(client, request, response);
  }

  return (request, response) =>
    void handle(request, response).catch((error: unknown) => {
      if (response.headersSent) return void response.destroy();
      const { status, type, message } = refusalFor(error);
      if (status < 500 || !request.headers.accept?.includes('text/html'))
        sendJson(response, status, { error: { type, message } });
      else response.writeHead(status, { 'Content-Type': 'text/html; charset=utf-8' }).end(OUTAGE_PAGE);
    });
}
