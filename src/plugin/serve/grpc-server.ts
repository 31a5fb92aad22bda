import { createSecureServer, createServer, type Http2Session, type ServerHttp2Stream } from 'node:http2';
import type { Server } from 'node:net';
import {
  create,
  type DescMessage,
  fromBinary,
  type MessageInitShape,
  type MessageShape,
  toBinary,
} from '@bufbuild/protobuf';
import { ByteQueue } from '../byte-queue.js';
import { messageOf } from '../diagnostics.js';
import type { Method } from '../grpc/methods.js';
import { MAX_MESSAGE_BYTES, TOO_LARGE } from '../handshake.js';

// The serving half of gRPC is small, and loading grpc-js for it would add about half to a plugin's start-up time.

const [OK, RESOURCE_EXHAUSTED, UNIMPLEMENTED, INTERNAL] = [0, 8, 12, 13];
const PREFIX_BYTES = 5;
const HEADERS = { ':status': 200, 'content-type': 'application/grpc' };
const WINDOW_BYTES = 4 * 1024 * 1024;

export interface Route {
  path: string;
  run(call: Uint8Array, send: (reply: Uint8Array) => Promise<void>): Promise<void>;
}

/** The handler returns its reply. One that streams passes the earlier ones to `send`, and may return none. */
export function route<Call extends DescMessage, Reply extends DescMessage>(
  method: Method<Call, Reply>,
  handle: (
    call: MessageShape<Call>,
    send: (reply: MessageInitShape<Reply>) => Promise<void>,
  ) => Promise<MessageInitShape<Reply> | undefined>,
): Route {
  return {
    path: method.path,
    async run(bytes, sendBytes) {
      const send = (reply: MessageInitShape<Reply>): Promise<void> =>
        sendBytes(toBinary(method.reply, create(method.reply, reply)));
      const last = await handle(fromBinary(method.call, bytes), send);
      if (last) await send(last);
    },
  };
}

function answer(stream: ServerHttp2Stream, found: Route | undefined): void {
  const isOpen = (): boolean => !stream.destroyed && !stream.closed && !stream.writableEnded;

  function finish(status: number, message = ''): void {
    if (!isOpen()) return;
    const trailers = {
      'grpc-status': status,
      'grpc-message': encodeURIComponent(Buffer.from(message.slice(0, 1000)).toString()),
    };
    if (!stream.headersSent) return stream.respond({ ...HEADERS, ...trailers }, { endStream: true });
    stream.once('wantTrailers', () => stream.sendTrailers(trailers));
    stream.end();
  }

  async function send(reply: Uint8Array): Promise<void> {
    if (reply.length > MAX_MESSAGE_BYTES) throw new Error(TOO_LARGE);
    if (!isOpen()) return;
    if (!stream.headersSent) stream.respond(HEADERS, { waitForTrailers: true });
    const prefix = Buffer.alloc(PREFIX_BYTES);
    prefix.writeUInt32BE(reply.length, 1);
    await new Promise((resolve) => stream.write(Buffer.concat([prefix, reply]), resolve));
  }

  const input = new ByteQueue();
  // A cancelled call needs no answer.
  stream.on('error', () => {});
  stream.resume();
  if (!found) return finish(UNIMPLEMENTED, 'unknown method');
  stream.on('data', (chunk: Buffer) => {
    if (!isOpen()) return;
    input.push(chunk);
    if (input.length < PREFIX_BYTES) return;
    const declared = input.peek(PREFIX_BYTES).readUInt32BE(1);
    if (Math.max(declared, input.length - PREFIX_BYTES) > MAX_MESSAGE_BYTES) finish(RESOURCE_EXHAUSTED, TOO_LARGE);
  });
  stream.on('end', () => {
    if (!isOpen()) return;
    const prefix = input.take(PREFIX_BYTES);
    if (prefix.length < PREFIX_BYTES || prefix[0] !== 0 || prefix.readUInt32BE(1) !== input.length) {
      return finish(INTERNAL, 'expected one uncompressed message');
    }
    found.run(input.take(input.length), send).then(
      () => finish(OK),
      (error) => finish(INTERNAL, messageOf(error)),
    );
  });
}

/** Serves unary and server-streaming calls. With `tls`, only to the holder of the certificate in `ca`. */
export function createGrpcServer(
  routesFor: (connection: Http2Session) => Route[],
  tls?: { key: string; cert: string; ca: string },
): Server {
  // In megabytes. The default of 10 resets streams as soon as one large state is on its way.
  const options = { maxSessionMemory: 4096, settings: { initialWindowSize: WINDOW_BYTES } };
  const server = tls
    ? createSecureServer({ ...options, ...tls, requestCert: true, rejectUnauthorized: true })
    : createServer(options);
  server.on('session', (connection: Http2Session) => {
    const byPath = new Map(routesFor(connection).map((entry) => [entry.path, entry]));
    connection.on('stream', (stream: ServerHttp2Stream, headers: Record<string, unknown>) =>
      answer(stream, byPath.get(String(headers[':path']))),
    );
  });
  return server;
}
