// A user who named no cluster may have meant another one than was found.
import { ApiError, UnreachableError } from '../../client/api-client.js';
import { ConnectionError } from '../../client/bbs/errors.js';
import { BbsError } from '../../model/errors.js';
import { messageOf } from '../../platform/errors.js';
import { accessTo, resolveTarget, type TargetOptions, UNIT_ADMIN_FILE } from '../target.js';
import { expiryTimeOf } from './expiry.js';
import { contextNames, LOCAL_CONTEXT } from './store.js';

const isUnreachable = (error: unknown): boolean =>
  error instanceof UnreachableError || error instanceof ConnectionError;

const isTurnedAway = (error: unknown): boolean =>
  (error instanceof ApiError && error.status === 401) || (error instanceof BbsError && error.type === 'Unauthorized');

function adviceForLocal(failure: string, found: string | undefined): string {
  const unit = found === UNIT_ADMIN_FILE ? 'absent' : accessTo(UNIT_ADMIN_FILE);
  // Asked first without credentials, since a server with --insecure needs none.
  if (unit === 'forbidden' && !found) {
    return `you may not read ${UNIT_ADMIN_FILE}, the credentials for this machine's server: run the command with sudo`;
  }
  const names = contextNames();
  const lines = [
    failure,
    unit === 'forbidden' && "For this machine's server, run the command with sudo.",
    unit === 'readable' && `It used ${found}. For the server that systemd runs, delete that file.`,
    names.length === 0 && process.platform !== 'linux' && 'Get a cluster with `skep setup` or `skep context add`.',
    names.length > 0 && `The context is ${LOCAL_CONTEXT}. For ${names.join(' or ')}, run \`skep context use NAME\`.`,
  ];
  return lines.filter(Boolean).join('\n');
}

function adviceForSaved(failure: string, chosen: TargetOptions): string {
  const expiresAt = expiryTimeOf(resolveTarget(chosen));
  if (!expiresAt || Date.parse(expiresAt) > Date.now()) return `${failure}\nThe context is ${chosen.context}.`;
  const advice = `make new ones on a server with \`skep credentials create\`, and run \`skep context add ${chosen.context}\``;
  return `the credentials of the context ${chosen.context} expired at ${expiresAt}: ${advice}`;
}

export function withAdvice(error: unknown, chosen: TargetOptions): unknown {
  if (!chosen.context || !(isUnreachable(error) || isTurnedAway(error))) return error;
  const failure = messageOf(error);
  const isLocal = chosen.context === LOCAL_CONTEXT;
  return new Error(isLocal ? adviceForLocal(failure, chosen.credentials) : adviceForSaved(failure, chosen), {
    cause: error,
  });
}
