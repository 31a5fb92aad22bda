// Routes for the endpoints in api/: the input is gathered and checked, and the handler's result is sent.
import type { IncomingMessage } from 'node:http';
import type * as z from 'zod';
import { type Endpoint, takesJsonBody } from '../../api/endpoint.js';
import { decodeText } from '../../platform/text.js';
import { readBody } from './body.js';
import { HttpError } from './http-error.js';
import { inputFault } from './input-faults.js';
import type { Call, Identity, Route } from './route.js';
import { sendJson, write } from './write.js';

const KEEP_ALIVE_MS = 10_000;

export interface Caller {
  readonly identity: Identity;
  /** For an upload, the body. */
  readonly request: IncomingMessage;
  /** Aborts when the caller has gone, or the server has stopped serving. */
  readonly signal: AbortSignal;
}

type Handler<Input extends z.ZodType, Result> = (input: z.output<Input>, caller: Caller) => Result;

async function jsonBodyOf(request: IncomingMessage): Promise<object> {
  const text = decodeText(await readBody(request));
  let value: unknown;
  try {
    value = text === '' ? {} : JSON.parse(text);
  } catch (error) {
    throw new HttpError(400, 'InvalidJSON', `the request body is not JSON: ${(error as Error).message}`);
  }
  if (typeof value === 'object' && value !== null && !Array.isArray(value)) return value;
  throw new HttpError(400, 'InvalidRequest', 'the request body must be a JSON object');
}

async function inputOf<Input extends z.ZodType>(
  endpoint: Endpoint<Input>,
  { request, params }: Call,
): Promise<z.output<Input>> {
  const given = takesJsonBody(endpoint)
    ? await jsonBodyOf(request)
    : Object.fromEntries(new URL(request.url!, 'http://localhost').searchParams);
  const parsed = endpoint.input.safeParse({ ...given, ...params }, { error: inputFault });
  if (parsed.success) return parsed.data;
  const faults = parsed.error.issues
    .slice(0, 10)
    .map(({ path, message }) => `${path.join('.') || 'request'}: ${message}`);
  throw new HttpError(400, 'InvalidRequest', faults.join('; '));
}

function routeOf<Input extends z.ZodType>(
  endpoint: Endpoint<Input>,
  respond: (input: z.output<Input>, caller: Caller, call: Call) => Promise<void>,
): Route {
  const { method, path, roles, scope } = endpoint;
  return {
    method,
    path,
    roles,
    scope,
    isStream: endpoint.responds === 'lines',
    async handle(call) {
      const gone = new AbortController();
      call.response.once('close', () => gone.abort());
      const caller = { identity: call.identity, request: call.request, signal: gone.signal };
      const input = await inputOf(endpoint, call);
      if (typeof scope === 'object') await call.permit(scope.subjects(input));
      await respond(input, caller, call);
    },
  };
}

export function serve<Input extends z.ZodType, Output extends z.ZodType>(
  endpoint: Endpoint<Input, Output>,
  handler: Handler<Input, Promise<z.output<Output>>>,
): Route {
  return routeOf(endpoint, async (input, caller, { response }) =>
    sendJson(response, 200, await handler(input, caller)),
  );
}

/** The handler may refuse until it has resolved. A throw from the lines themselves breaks the connection. */
export function serveLines<Input extends z.ZodType, Output extends z.ZodType>(
  endpoint: Endpoint<Input, Output>,
  handler: Handler<Input, Promise<AsyncIterable<z.output<Output>>>>,
): Route {
  return routeOf(endpoint, async (input, caller, { response }) => {
    const lines = await handler(input, caller);
    response.writeHead(200, { 'Content-Type': 'application/x-ndjson', 'Cache-Control': 'no-store' }).flushHeaders();
    const keepAlive = setInterval(() => response.writableNeedDrain || response.write('\n'), KEEP_ALIVE_MS);
    try {
      for await (const line of lines) if (!(await write(response, `${JSON.stringify(line)}\n`))) return;
      response.end();
    } finally {
      clearInterval(keepAlive);
    }
  });
}

export function serveBytes<Input extends z.ZodType>(
  endpoint: Endpoint<Input>,
  handler: Handler<Input, Promise<AsyncIterable<Uint8Array>>>,
): Route {
  return routeOf(endpoint, async (input, caller, { response }) => {
    const chunks = await handler(input, caller);
    response.writeHead(200, { 'Content-Type': 'application/octet-stream' });
    for await (const chunk of chunks) if (!(await write(response, chunk))) return;
    response.end();
  });
}
