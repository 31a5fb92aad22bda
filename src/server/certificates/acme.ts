// One order at an ACME CA. Import this only when there is one: the library takes a while to load.
// It comes first, since it loads what the library's certificate code needs. package.json has the two share that code,
// because two versions of it would register their algorithms over each other's.
import { certificateRequest } from '../../platform/certificates/signing.js';
import acme from 'acme-client';
import { UNAVAILABLE } from '../../core/certificates/orders.js';
import type { Order } from '../../core/certificates/records.js';
import { type Certified, newKeyPair } from '../../platform/certificates/keys.js';
import type { Clock } from '../../platform/clock.js';
import { BackOff } from '../../platform/retry.js';
import { CaError } from './ca-error.js';

const POLLS = { firstMs: 200, longestMs: 5000 };
const PATIENCE_MS = 5 * 60_000;

interface Trouble {
  readonly type?: unknown;
  readonly detail?: unknown;
  readonly subproblems?: readonly Trouble[];
}

/** A problem document of RFC 8555. The CA's own faults are no verdict on the order. */
function errorOf(trouble: Trouble | undefined, otherwise: string, retryAfterMs?: number): CaError {
  const { type, detail } = trouble?.subproblems?.[0] ?? trouble ?? {};
  const name = typeof type === 'string' ? type.replace(/.*:/, '') : UNAVAILABLE;
  const isVerdict = name !== 'serverInternal' && name !== 'badNonce';
  return new CaError(isVerdict ? name : UNAVAILABLE, typeof detail === 'string' ? detail : otherwise, retryAfterMs);
}

function retryAfterMsOf(header: unknown): number | undefined {
  return (/^\d+$/.test(String(header)) ? Number(header) * 1000 : Date.parse(String(header)) - Date.now()) || undefined;
}

// The library would sleep through failures where nobody sees them, and drop their types.
acme.axios.interceptors.request.clear();
acme.axios.interceptors.response.clear();
acme.axios.interceptors.response.use((response) => {
  const { status, headers } = response;
  const trouble = typeof response.data === 'object' ? (response.data as Trouble | undefined) : undefined;
  if (status < 400 || String(trouble?.type).endsWith(':badNonce')) return response;
  throw errorOf(
    trouble,
    `${response.config.url} answers with status ${status}`,
    retryAfterMsOf(headers['retry-after']),
  );
});
Object.assign(acme.axios.defaults, { timeout: 30_000, maxContentLength: 1 << 20 });

export type Account = acme.Client;

/** Registers the key, or finds its account and brings the address up to date. */
export async function openAccount(directoryUrl: string, accountKey: string, email: string): Promise<Account> {
  const client = new acme.Client({ directoryUrl, accountKey });
  await client.createAccount({ termsOfServiceAgreed: true, contact: [`mailto:${email}`] });
  return client;
}

export interface OrderParts {
  readonly account: Account;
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
  const { account, host, record, clock } = parts;
  if (url === undefined || key === undefined) {
    key = (await newKeyPair()).privateKey;
    ({ url } = await account.createOrder({ identifiers: [{ type: 'dns', value: host }] }));
    await record({ url, key });
  }
  const [polls, beganMs] = [new BackOff(POLLS), clock.monotonicMs()];
  for (let hasAnswered = false; clock.monotonicMs() - beganMs < PATIENCE_MS; await polls.wait(parts)) {
    const placed = await account.getOrder({ url } as acme.Order);
    if (placed.status === 'valid') return { cert: await account.getCertificate(placed), key };
    if (placed.status === 'invalid') throw await refusalOf(placed, account);
    if (placed.status === 'pending' && !hasAnswered) {
      await takeUpChallenge(placed, parts);
      hasAnswered = true;
    } else if (placed.status === 'ready') {
      await record({ phase: 'issuing', challenge: undefined });
      await account.finalizeOrder(placed, await certificateRequest(host, key));
      polls.reset();
    }
  }
  throw new CaError(UNAVAILABLE, 'the CA has not decided within 5 minutes');
}
