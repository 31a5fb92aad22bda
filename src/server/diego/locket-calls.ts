// Locket's four calls in gRPC.
import type { Duplex } from 'node:stream';
import type { DescMessage, MessageInitShape, MessageShape } from '@bufbuild/protobuf';
import { type handleUnaryCall, Server, ServerCredentials, status } from '@grpc/grpc-js';
import type { Decide, Decision } from '../../core/decision.js';
import { acquire, fetchAll, fetchOne, release, type Resource } from '../../core/diego/locket.js';
import { by } from '../../core/notes.js';
import type { Clock } from '../../platform/clock.js';
import { decoderOf, encoderOf, type Method, pathOf } from '../../platform/grpc-codec.js';
import type { Logger } from '../../platform/logger.js';
import { UnavailableError } from '../engine/commit-loop.js';
import type { Engine } from '../engine/engine.js';
import { HttpError, valueOf } from '../http/http-error.js';
import type { Identity } from '../http/route.js';
import type { Expiry } from './expiry.js';
import { Locket, type ResourceSchema, TypeCode } from './generated/locket_pb.js';
import { returnable } from './returnable.js';

const LIMITS = {
  'grpc.max_concurrent_streams': 100,
  'grpc.max_receive_message_length': 64 * 1024,
  'grpc.max_connection_idle_ms': 120_000,
  'grpc.enable_channelz': 0,
};

const STATUSES: Partial<Record<string, status>> = {
  InvalidRequest: status.INVALID_ARGUMENT,
  ResourceExists: status.ALREADY_EXISTS,
  ResourceNotFound: status.NOT_FOUND,
  Unauthorized: status.UNAUTHENTICATED,
  Forbidden: status.PERMISSION_DENIED,
};

const TYPES: Partial<Record<TypeCode, Resource['type']>> = { [TypeCode.LOCK]: 'lock', [TypeCode.PRESENCE]: 'presence' };

const onWire = (resource: Resource): MessageInitShape<typeof ResourceSchema> => ({
  ...resource,
  typeCode: resource.type === 'lock' ? TypeCode.LOCK : TypeCode.PRESENCE,
});

export interface LocketParts {
  readonly engine: Engine;
  readonly expiry: Expiry;
  readonly clock: Clock;
  readonly logger: Logger;
  /** The owner of the lock `bbs` while this server is active. */
  readonly serverName: string;
}

function failureOf(error: unknown, logger: Logger): { code: status; details: string } {
  if (error instanceof HttpError) return { code: STATUSES[error.type] ?? status.UNKNOWN, details: error.message };
  logger.error({ cause: (error as Error).stack }, 'a call to Locket failed');
  return { code: status.INTERNAL, details: 'the call failed in the server, whose log has the cause' };
}

/**
 * Serves one connection. Each has a gRPC server to itself, since the library does not tell which connection a call came
 * on. `identify` is asked at every call, and throws if the caller's credentials no longer count.
 */
export function serveLocket(connection: Duplex, identify: () => Identity | undefined, parts: LocketParts): void {
  const { engine, expiry, clock, logger, serverName } = parts;
  if (!engine.isServing) return void connection.destroy();
  const server = new Server(LIMITS);

  /** A full batch turns no call away, since a program that fails to renew its lock exits. */
  async function decided<Value>(needs: 'admin' | 'reader', decide: Decide<Value>): Promise<Value> {
    const identity = identify();
    // Go's clients show no certificate at all if theirs is from another CA.
    if (!identity)
      throw new HttpError(
        401,
        'Unauthorized',
        "Locket needs a client certificate from the cluster's CA or from --ca-file",
      );
    if (identity.role !== 'admin' && identity.role !== needs)
      throw new HttpError(403, 'Forbidden', `a ${identity.role} may not do this`);
    return valueOf(await engine.record(by(identity.name, decide)));
  }

  function answer<Input extends DescMessage, Output extends DescMessage>(
    method: Method<Input, Output>,
    respond: (request: MessageShape<Input>) => Promise<MessageInitShape<Output>>,
  ): void {
    const handle: handleUnaryCall<MessageShape<Input>, MessageInitShape<Output>> = ({ request }, reply) => {
      respond(request).then(
        (result) => reply(null, result),
        (error: unknown) => {
          // The interruption hands this call back. Any answer but success would make an auctioneer exit.
          if (!(error instanceof UnavailableError)) reply(failureOf(error, logger));
        },
      );
    };
    server.register(pathOf(method), handle, encoderOf(method.output), decoderOf(method.input), 'unary');
  }

  answer(Locket.method.lock, async ({ resource, ttlInSeconds }) => {
    const { key = '', owner = '', value = '', typeCode = TypeCode.UNKNOWN } = resource ?? {};
    const claim = { key, owner, value, type: TYPES[typeCode], ttlSeconds: Number(ttlInSeconds) };
    await decided('admin', (state, context): Decision => {
      const decision = acquire(state, claim, context);
      // At once, or it could expire while the answer waits for a commit.
      if (decision.ok) expiry.renew(key);
      return decision;
    });
    return {};
  });
  answer(Locket.method.release, async ({ resource = { key: '', owner: '' } }) => {
    await decided('admin', (state) => release(state, resource, serverName));
    return {};
  });
  answer(Locket.method.fetch, async ({ key }) => ({
    resource: onWire(await decided('reader', (state) => fetchOne(state, key, serverName))),
  }));
  answer(Locket.method.fetchAll, async ({ typeCode }) => ({
    resources: (await decided('reader', (state) => fetchAll(state, TYPES[typeCode], serverName))).map(onWire),
  }));

  const { stream, handBack } = returnable(connection, clock);
  const stopListening = engine.listen({ interrupted: handBack });
  connection.once('close', () => {
    stopListening();
    server.forceShutdown();
  });
  server.createConnectionInjector(ServerCredentials.createInsecure()).injectConnection(stream);
}
