// The Agent's five calls on a gRPC server. It loads nothing of grpc-js, so the server may come from another copy of it.
import type { DescMessage, MessageInitShape, MessageShape } from '@bufbuild/protobuf';
import type { handleUnaryCall, Server, status } from '@grpc/grpc-js';
import { canonicalCapacities } from '../../api/nodes/capacity.js';
import { NodeRuleError, quoted } from '../../api/nodes/faults.js';
import { checkPatches } from '../../api/nodes/json-patch.js';
import type { NodePatch } from '../../api/nodes/node.js';
import { messageOf } from '../../platform/errors.js';
import { decoderOf, encoderOf, type Method, pathOf } from '../../platform/grpc-codec.js';
import type { AgentBackend, BackendCall } from '../backend.js';
import { Agent, type JsonPatch } from '../generated/agent_pb.js';

const UNKNOWN: status.UNKNOWN = 2;
/** The text travels in a trailer, escaped to at most nine times its length, and clients limit those. */
const MAX_FAILURE_CHARACTERS = 800;

type Registrar = Pick<Server, 'register'>;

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
  server: Registrar,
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
        reply({ code: UNKNOWN, details });
      },
    );
  };
  if (!server.register(pathOf(method), handle, encoderOf(method.output), decoderOf(method.input), 'unary'))
    throw new Error(`the server already answers ${pathOf(method)}`);
}

/** Adds `v1.Agent` to a grpc-js server that is the caller's to bind and to stop. Throws if it has that already. */
export function addAgentService(server: Registrar, backend: AgentBackend): void {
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
