import type { Socket } from 'node:net';
import { Duplex } from 'node:stream';
import type { DescMessage, MessageInitShape, MessageShape } from '@bufbuild/protobuf';
import { type handleUnaryCall, Server, ServerCredentials, status } from '@grpc/grpc-js';
import { canonicalCapacities } from '../../api/nodes/capacity.js';
import { NodeRuleError, quoted } from '../../api/nodes/faults.js';
import { checkPatches } from '../../api/nodes/json-patch.js';
import type { NodePatch } from '../../api/nodes/node.js';
import { messageOf } from '../../platform/errors.js';
import type { AgentBackend, BackendCall } from '../backend.js';
import { Agent, type JsonPatch } from '../generated/agent_pb.js';
import { AuthorityRewriter } from './authority-rewriter.js';
import { decoderOf, encoderOf, type Method, pathOf } from '../../platform/grpc-codec.js';

const LAST_CALLS_MS = 1000;
const MAX_CALLS_PER_CONNECTION = 100;
/** The text travels in a trailer, escaped to at most nine times its length, and clients limit those. */
const MAX_FAILURE_CHARACTERS = 800;

export interface AgentService {
  accept(socket: Socket): void;
  stop(): Promise<void>;
}

function parsePatches(given: readonly JsonPatch[]): NodePatch[] {
  const patches = given.map(({ op, path, value }) => {
    try {
      return value === '' ? { op, path } : { op, path, value: JSON.parse(value) as unknown };
    } catch {
      throw new NodeRuleError(
        `the value ${quoted(value)} for ${quoted(path)} is not JSON: a string needs quotes of its own`,
      );
    }
  });
  checkPatches(patches);
  return patches;
}

function answer<Input extends DescMessage, Output extends DescMessage>(
  server: Server,
  method: Method<Input, Output>,
  respond: (request: MessageShape<Input>, call: BackendCall) => Promise<MessageInitShape<Output>>,
): void {
  const handle: handleUnaryCall<MessageShape<Input>, MessageInitShape<Output>> = (call, reply) => {
    const gone = new AbortController();
    call.once('cancelled', () => gone.abort());
    respond(call.request, { signal: gone.signal }).then(
      (result) => reply(null, result),
      (error: unknown) => {
        // By way of bytes, since half of a surrogate pair cannot be escaped.
        const details = Buffer.from(messageOf(error).slice(0, MAX_FAILURE_CHARACTERS)).toString();
        reply({ code: status.UNKNOWN, details });
      },
    );
  };
  server.register(pathOf(method), handle, encoderOf(method.output), decoderOf(method.input), 'unary');
}

function answerFrom(backend: AgentBackend, server: Server): void {
  const { getNode, patchNode, updateNodeCapacity, getConfig, healthCheck } = Agent.method;
  answer(server, getNode, async (_, call) => ({ node: JSON.stringify(await backend.getNode(call)) }));
  answer(server, patchNode, async ({ patches }, call) => {
    if (patches.length > 0) await backend.patchNode(parsePatches(patches), call);
    return {};
  });
  answer(server, updateNodeCapacity, async ({ capacities }, call) => {
    if (Object.keys(capacities).length > 0) await backend.updateNodeCapacity(canonicalCapacities(capacities), call);
    return {};
  });
  answer(server, getConfig, async (_, call) => {
    const { nodeName, config } = await backend.getConfig(call);
    return { nodeName, config };
  });
  answer(server, healthCheck, async ({ query }, call) => {
    try {
      return { error: (await backend.healthCheck(query, call)) ?? '' };
    } catch (error) {
      return { error: messageOf(error) || 'the health check failed' };
    }
  });
}

function withPlainAuthority(socket: Socket): Duplex {
  const rewriter = new AuthorityRewriter();
  const connection = new Duplex({
    read: () => void socket.resume(),
    write: (chunk: Buffer, _, done) => void socket.write(chunk, done),
    final: (done) => void socket.end(done),
    destroy(error, done) {
      socket.destroy();
      done(error);
    },
  });
  socket.on('data', (chunk: Buffer) => {
    try {
      for (const bytes of rewriter.rewrite(chunk)) if (!connection.push(bytes)) socket.pause();
    } catch {
      connection.destroy();
    }
  });
  socket.on('close', () => connection.destroy());
  return connection.on('error', () => socket.destroy());
}

export function createAgentService(backend: AgentBackend): AgentService {
  const server = new Server({ 'grpc.max_concurrent_streams': MAX_CALLS_PER_CONNECTION, 'grpc.enable_channelz': 0 });
  answerFrom(backend, server);
  const injector = server.createConnectionInjector(ServerCredentials.createInsecure());
  return {
    accept: (socket) => (socket.destroyed ? undefined : injector.injectConnection(withPlainAuthority(socket))),
    async stop() {
      let deadline: NodeJS.Timeout | undefined;
      await new Promise((resolve) => {
        deadline = setTimeout(resolve, LAST_CALLS_MS);
        server.tryShutdown(resolve);
      });
      clearTimeout(deadline);
      server.forceShutdown();
    },
  };
}
