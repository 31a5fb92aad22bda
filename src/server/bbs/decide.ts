import type { Decide } from '../../core/decision.js';
import { by } from '../../core/notes.js';
import type { Bytes } from '../../core/state/bytes.js';
import { BbsError } from '../../model/errors.js';
import type { Engine } from '../engine/engine.js';
import type { Call } from '../http/route.js';
import { bbsTypeOf } from './rpc.js';

/** The second field of a response, as `true`: `should_start` or `keep_container`. */
export const YES: Bytes = '\x10\x01';

/** Commits a decision in the caller's name, and gives the response's bytes. A refusal is thrown. */
export async function decided(
  engine: Engine,
  { identity }: Call,
  decide: Decide<boolean | undefined>,
  traceId?: string,
): Promise<Bytes> {
  const decision = await engine.execute(by(identity.name, decide), traceId);
  if (!decision.ok) throw new BbsError(bbsTypeOf(decision.error.type), decision.error.message);
  return decision.value ? YES : '';
}

export function traceIdOf({ request }: Call): string {
  return String(request.headers['x-vcap-request-id'] ?? '');
}
