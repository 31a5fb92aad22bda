import type { Duplex } from 'node:stream';
import { messageOf } from '../diagnostics.js';
import { GobDecoder } from '../gob/decoder.js';
import { GobEncoder } from '../gob/encoder.js';
import { type GobType, string, struct, uint } from '../gob/types.js';

const REQUEST = struct({ ServiceMethod: string, Seq: uint });
const RESPONSE = struct({ ServiceMethod: string, Seq: uint, Error: string });
export const EMPTY = struct({});
const MAX_CALLS_IN_PROGRESS = 4096;

interface Header {
  ServiceMethod?: string;
  Seq?: number;
  Error?: string;
}

/** The peer answered, but could not run the method. */
export class RpcRefusal extends Error {}

/** The stream ended, or carried something that is no reply. */
export class ConnectionLost extends Error {}

/** Calls and replies alike are a header and then a body. Bytes that are neither destroy the stream. */
function readPairs(stream: Duplex, onPair: (header: Header, body: unknown) => void): void {
  const decoder = new GobDecoder();
  let header: Header | undefined;
  stream.on('data', (chunk: Buffer) => {
    try {
      for (const value of decoder.push(chunk)) {
        const current = header;
        header = current ? undefined : (value as Header);
        if (current) onPair(current, value);
        else if (typeof header?.ServiceMethod !== 'string') throw new Error('rpc: a message has no header');
      }
    } catch (error) {
      stream.destroy(error as Error);
    }
  });
  stream.resume();
}

/** The calling side of Go's net/rpc. */
export class RpcClient {
  private readonly encoder = new GobEncoder();
  private readonly waiting = new Map<number, { resolve: (body: unknown) => void; reject: (error: Error) => void }>();
  private nextSeq = 0;
  private failure?: Error;

  constructor(private readonly stream: Duplex) {
    const fail = (error?: Error): void => {
      this.failure ??= new ConnectionLost(error?.message ?? 'the connection closed');
      for (const call of this.waiting.values()) call.reject(this.failure);
      this.waiting.clear();
    };
    stream.on('error', fail).on('end', fail).on('close', fail);
    readPairs(stream, ({ Seq = 0, Error: refusal }, body) => {
      const call = this.waiting.get(Seq);
      this.waiting.delete(Seq);
      if (refusal) call?.reject(new RpcRefusal(refusal));
      else call?.resolve(body);
    });
  }

  call(method: string, type: GobType, argument: unknown): Promise<unknown> {
    return new Promise((resolve, reject) => {
      if (this.failure ?? !this.stream.writable) throw this.failure ?? new ConnectionLost('the connection closed');
      const Seq = this.nextSeq++;
      const bytes = this.encoder.encode([REQUEST, { ServiceMethod: method, Seq }], [type, argument]);
      this.waiting.set(Seq, { resolve, reject });
      this.stream.write(bytes);
    });
  }

  close(): void {
    if (this.stream.writable) this.stream.end();
  }
}

export interface RpcMethod {
  result: GobType;
  run(argument: unknown): unknown;
  /** Runs once the reply is on the wire. */
  afterReply?(): void;
}

/** The serving side of Go's net/rpc. Calls overlap, and each is answered when it is done. */
export function serveRpc(stream: Duplex, methods: Record<string, RpcMethod>): void {
  const encoder = new GobEncoder();
  let inProgress = 0;

  async function answer({ ServiceMethod = '', Seq }: Header, argument: unknown): Promise<void> {
    const method = Object.hasOwn(methods, ServiceMethod) ? methods[ServiceMethod] : undefined;
    let reply: Buffer;
    try {
      if (!method) throw new Error(`rpc: can't find method ${ServiceMethod}`);
      const result = await method.run(argument);
      reply = encoder.encode([RESPONSE, { ServiceMethod, Seq }], [method.result, result]);
    } catch (error) {
      reply = encoder.encode([RESPONSE, { ServiceMethod, Seq, Error: messageOf(error) }], [EMPTY, {}]);
    }
    if (stream.writable) await new Promise((resolve) => stream.write(reply, resolve));
    method?.afterReply?.();
    inProgress--;
    endWhenDone();
  }

  function endWhenDone(): void {
    if (inProgress === 0 && stream.readableEnded && stream.writable) stream.end();
  }

  // The caller learns of the fault from the stream's reset.
  stream.on('error', () => {});
  stream.on('end', endWhenDone);
  readPairs(stream, (header, argument) => {
    if (++inProgress > MAX_CALLS_IN_PROGRESS) throw new Error('rpc: too many calls at once');
    void answer(header, argument);
  });
}
