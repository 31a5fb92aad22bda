import type { DescMessage, MessageInitShape, MessageShape } from '@bufbuild/protobuf';
import { Client, credentials, type ServiceError, status } from '@grpc/grpc-js';
import { AgentError } from '../agent-error.js';
import { socketPathFault } from '../socket-file.js';
import { decoderOf, encoderOf, type Method, pathOf } from '../../platform/grpc-codec.js';

export interface CallLimits {
  readonly timeoutMs: number;
  readonly signal?: AbortSignal;
}

function failureOf({ code, details }: ServiceError, socketPath: string, timeoutMs: number): AgentError {
  if (code === status.UNIMPLEMENTED) return new AgentError('unsupported', details);
  if (code === status.DEADLINE_EXCEEDED)
    return new AgentError('unreachable', `no answer on ${socketPath} in ${timeoutMs} ms`);
  if (code !== status.UNAVAILABLE && code !== status.CANCELLED) return new AgentError('refused', details);
  const known = {
    ENOENT: 'there is no such socket',
    EACCES: 'permission denied',
    ECONNREFUSED: 'nothing listens there',
  };
  const cause = Object.entries(known).find(([name]) => details.includes(name))?.[1] ?? details;
  return new AgentError('unreachable', `cannot reach ${socketPath}: ${cause}`);
}

/**
 * One call on a connection of its own. That costs little on a unix socket, leaves nothing to close, and reaches a peer
 * that has just restarted, where a kept channel would still be backing off.
 */
export async function callOn<Input extends DescMessage, Output extends DescMessage>(
  socketPath: string,
  method: Method<Input, Output>,
  request: MessageInitShape<Input>,
  { timeoutMs, signal }: CallLimits,
): Promise<MessageShape<Output>> {
  signal?.throwIfAborted();
  const fault = socketPathFault(socketPath);
  if (fault) throw new AgentError('unreachable', `cannot reach ${socketPath}: ${fault}`);
  const client = new Client(`unix:${socketPath.replace(/^\/+/, '/')}`, credentials.createInsecure(), {
    'grpc.use_local_subchannel_pool': 1,
    'grpc.enable_http_proxy': 0,
    'grpc.enable_channelz': 0,
    'grpc.enable_retries': 0,
  });
  let cancel = (): void => {};
  try {
    return await new Promise((resolve, reject) => {
      const [encode, decode] = [encoderOf<Input>(method.input), decoderOf<Output>(method.output)];
      const deadline = Date.now() + timeoutMs;
      const call = client.makeUnaryRequest(pathOf(method), encode, decode, request, { deadline }, (error, reply) => {
        if (error) reject(signal?.aborted ? signal.reason : failureOf(error, socketPath, timeoutMs));
        else resolve(reply!);
      });
      signal?.addEventListener('abort', (cancel = () => call.cancel()));
    });
  } finally {
    signal?.removeEventListener('abort', cancel);
    client.close();
  }
}
