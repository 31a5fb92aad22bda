import type { Decision, RefusalType, Refused } from '../../core/decision.js';
import { seesApp, type Viewer } from '../../core/viewer.js';

/** A refusal that is answered with its status and a JSON body. Any other error in a route is a 500. */
export class HttpError extends Error {
  constructor(
    readonly status: number,
    readonly type: string,
    message: string,
    private readonly naming?: Refused['error']['naming'],
  ) {
    super(message);
  }

  messageFor(viewer: Viewer | undefined): string {
    return viewer && this.naming && seesApp(viewer, this.naming.app) ? this.naming.message : this.message;
  }
}

const STATUSES: Partial<Record<RefusalType, number>> = {
  InvalidRequest: 400,
  InvalidRecord: 400,
  Unauthorized: 401,
  Forbidden: 403,
  ResourceNotFound: 404,
};

/** The value of a decision that was accepted. A refusal is thrown, as the response to one of skep's own routes. */
export function valueOf<Value>(decision: Decision<Value>): Value {
  if (decision.ok) return decision.value;
  const { type, message, naming } = decision.error;
  throw new HttpError(STATUSES[type] ?? 409, type, message, naming);
}
