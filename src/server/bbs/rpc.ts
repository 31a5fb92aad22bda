// How a BBS call is read and answered: one protobuf message each way, with any error in field 1 and status 200.
import type { IncomingMessage, ServerResponse } from 'node:http';
import { setImmediate as yieldToOthers } from 'node:timers/promises';
import type { RefusalType, Refused } from '../../core/decision.js';
import { type Bytes, packMessage } from '../../core/state/bytes.js';
import { BbsError, type ErrorType, standardError } from '../../model/errors.js';
import { decode, type Message, type MessageName } from '../../model/messages.js';
import { Error_Type } from '../../model/schemas.js';
import { validate } from '../../model/validate.js';
import { UnavailableError } from '../engine/commit-loop.js';
import { readBody } from '../http/body.js';
import { HttpError } from '../http/http-error.js';
import type { Access, Call, Route } from '../http/route.js';
import { write } from '../http/write.js';
import { forReader } from './readers.js';
import { contentOf, field, fieldHeader, fieldSize } from './wire.js';

const PROTOBUF = 'application/x-protobuf';
/** Small enough for V8's young generation, where a chunk costs no new pages. */
const CHUNK_BYTES = 100 * 1024;
const LIST_FIELD = 2;
/** Up to this many records are converted in one go, which gives the response a length. */
const SHORT_LIST = 500;
/** How many records are gathered or sized before other calls get a turn. */
export const RECORDS_IN_A_TURN = 20_000;

/** The records of a response's second field: their bytes, or a way to make each when its turn comes. */
export type List = readonly Bytes[] | { readonly length: number; bytesAt(index: number): Bytes };

/** A response's bytes, or its list. */
export type Reply = Bytes | List;

export function listOf<Item>(items: readonly Item[], convert: (item: Item) => Bytes): List {
  return items.length <= SHORT_LIST
    ? items.map(convert)
    : { length: items.length, bytesAt: (index) => convert(items[index]!) };
}

export const bbsTypeOf = (type: RefusalType): ErrorType => (type === 'Forbidden' ? 'Unauthorized' : type);

export function errorReply({ type, message }: Refused['error']): Bytes {
  return field(1, packMessage('Error', { type: Error_Type[bbsTypeOf(type)], message }));
}

export async function readRequest<Name extends MessageName>(
  request: IncomingMessage,
  type: Name,
): Promise<Message<Name>> {
  try {
    return decode(type, await readBody(request));
  } catch (error) {
    const namesLimit = error instanceof HttpError || (error instanceof BbsError && error.type === 'InvalidRequest');
    throw namesLimit ? new BbsError('InvalidRequest', error.message) : standardError('InvalidRequest');
  }
}

function replyForReader(type: MessageName, reply: Reply): Reply {
  if (typeof reply === 'string') return field(LIST_FIELD, forReader(type, contentOf(reply)));
  if (!('bytesAt' in reply)) return listOf(reply, (bytes) => forReader(type, bytes));
  return { length: reply.length, bytesAt: (index) => forReader(type, reply.bytesAt(index)) };
}

export interface Rpc<Name extends MessageName> {
  readonly method?: 'GET';
  readonly request: Name;
  /** The record, or records, in the response's second field. Naming it opens the route to readers, without secrets. */
  readonly shows?: MessageName;
  /** Whose rules check the request. */
  readonly era?: '2016';
  /** Fields that a refusal carries besides the error. */
  readonly withRefusal?: Bytes;
}

export function rpc<Name extends MessageName>(
  path: string,
  { request, era, withRefusal = '', shows, method }: Rpc<Name>,
  answer: (message: Message<Name>, call: Call) => Promise<Reply>,
): Route {
  return bareRpc(path, { method, roles: shows ? ['reader'] : [] }, async (call) => {
    try {
      const message = await readRequest(call.request, request);
      const fault = validate(request, message, era && { era });
      if (fault) throw fault;
      const reply = await answer(message, call);
      return call.identity.role === 'admin' ? reply : replyForReader(shows!, reply);
    } catch (error) {
      if (error instanceof BbsError) return errorReply(error) + withRefusal;
      throw error;
    }
  });
}

/** A call that has no request message, and so never reads the body. */
export function bareRpc(
  path: string,
  { method, roles = [] }: { readonly method?: 'GET'; readonly roles?: Access },
  answer: (call: Call) => Promise<Reply>,
): Route {
  return {
    method: method ?? 'POST',
    path,
    roles,
    scope: 'cluster',
    simple: true,
    async handle(call) {
      const reply = await answer(call).catch((error: unknown) => {
        // Diego's clients repeat a call after any bad status, which is right only if nothing was done.
        if (error instanceof UnavailableError && error.maybeDone)
          return errorReply({ type: 'UnknownError', message: error.message });
        throw error;
      });
      if (typeof reply !== 'string') return sendList(call.response, reply);
      call.response.writeHead(200, { 'Content-Type': PROTOBUF, 'Content-Length': reply.length }).end(reply, 'latin1');
    },
  };
}

async function sizeOf(list: readonly Bytes[]): Promise<number> {
  let size = 0;
  for (let index = 0; index < list.length; index++) {
    size += fieldSize(list[index]!.length);
    if ((index + 1) % RECORDS_IN_A_TURN === 0) await yieldToOthers();
  }
  return size;
}

async function sendList(response: ServerResponse, list: List): Promise<void> {
  const isReady = !('bytesAt' in list);
  const length = isReady ? await sizeOf(list) : undefined;
  response.writeHead(200, { 'Content-Type': PROTOBUF, ...(length !== undefined && { 'Content-Length': length }) });
  let [pieces, filled] = [[] as Bytes[], 0];
  for (let index = 0; index < list.length; index++) {
    if (filled >= CHUNK_BYTES) {
      if (!(await write(response, pieces.join(''), 'latin1'))) return;
      await yieldToOthers();
      [pieces, filled] = [[], 0];
    }
    const bytes = isReady ? list[index]! : list.bytesAt(index);
    pieces.push(fieldHeader(LIST_FIELD, bytes.length), bytes);
    filled += bytes.length;
  }
  response.end(pieces.join(''), 'latin1');
}
