// The steps of one order at an ACME CA.
import type acme from 'acme-client';
import { UNAVAILABLE } from '../../core/certificates/orders.js';
import type { Order } from '../../core/certificates/records.js';
import type { Certified } from '../../platform/certificates/keys.js';
import type { Clock } from '../../platform/clock.js';
import { BackOff } from '../../platform/retry.js';
import type { Account } from './acme.js';
import { CaError, errorOf } from './ca-error.js';
import type { OrderTools } from './tools.js';

const POLLS = { firstMs: 200, longestMs: 5000 };
const PATIENCE_MS = 5 * 60_000;

export interface OrderParts {
  readonly account: Account;
  readonly tools: OrderTools;
  readonly host: string;
  /** Resolves when the step is committed. */
  readonly record: (step: Partial<Order>) => Promise<void>;
  readonly routersAnswer: () => Promise<void>;
  readonly clock: Clock;
  readonly signal: AbortSignal;
}

async function takeUpChallenge(placed: acme.Order, { account, record, routersAnswer }: OrderParts): Promise<void> {
  const [authorization] = await account.getAuthorizations(placed);
  if (authorization?.status !== 'pending') return;
  const challenge = authorization.challenges.find(({ type }) => type === 'http-01');
  if (!challenge) throw new CaError('unsupportedIdentifier', 'it offers no challenge over HTTP for this name');
  if (challenge.status !== 'pending') return;
  await record({ phase: 'validating', challenge: await account.getChallengeKeyAuthorization(challenge) });
  await routersAnswer();
  await account.completeChallenge(challenge);
}

async function refusalOf(placed: acme.Order, account: Account): Promise<CaError> {
  const challenges = (await account.getAuthorizations(placed)).flatMap(({ challenges }) => challenges);
  const trouble = challenges.find(({ error }) => error)?.error ?? placed.error;
  // Whatever the cause, this order is over.
  const { type, message } = errorOf(trouble, 'the order is no longer valid');
  return new CaError(type === UNAVAILABLE ? 'invalid' : type, message);
}

/** Takes the order from wherever it stands at the CA to its certificate. */
export async function carryOut({ url, key }: Order, parts: OrderParts): Promise<Certified> {
  const { account, tools, host, record, clock } = parts;
  if (url === undefined || key === undefined) {
    key = await tools.newKey();
    parts.signal.throwIfAborted();
    ({ url } = await account.createOrder({ identifiers: [{ type: 'dns', value: host }] }));
    await record({ url, key });
  }
  const [polls, beganMs] = [new BackOff(POLLS, tools.random), clock.monotonicMs()];
  for (let hasAnswered = false; clock.monotonicMs() - beganMs < PATIENCE_MS; await polls.wait(parts)) {
    const placed = await account.getOrder({ url } as acme.Order);
    if (placed.status === 'valid') return { cert: await account.getCertificate(placed), key };
    if (placed.status === 'invalid') throw await refusalOf(placed, account);
    if (placed.status === 'pending' && !hasAnswered) {
      await takeUpChallenge(placed, parts);
      hasAnswered = true;
    } else if (placed.status === 'ready') {
      await record({ phase: 'issuing', challenge: undefined });
      await account.finalizeOrder(placed, await tools.certificateRequest(host, key));
      polls.reset();
    }
  }
  throw new CaError(UNAVAILABLE, 'the CA has not decided within 5 minutes');
}
