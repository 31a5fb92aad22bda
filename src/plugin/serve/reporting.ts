import { diagnosticOf } from '../diagnostics.js';
import { toProblems } from '../grpc/messages.js';

export type Problems = { problems: ReturnType<typeof toProblems> };

/** An unknown type or a malformed value is the caller's mistake, and is reported like any other. */
export function reporting<Call, Reply>(
  handle: (call: Call) => Promise<Reply>,
): (call: Call) => Promise<Reply | Problems> {
  return (call) => handle(call).catch((error) => ({ problems: toProblems('dynamic', [diagnosticOf(error)]) }));
}
