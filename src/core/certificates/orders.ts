// What the server reports of an order, and when the next may begin.
import { accept, type Context, type Decision } from '../decision.js';
import { noting } from '../notes.js';
import { settingOf } from '../settings/settings.js';
import type { State } from '../state/state.js';
import { endOfWait, hasWaited, HOUR_NS, isoTime, MILLISECOND_NS, nsOf } from '../time.js';
import { certificatesOfApp, type HostCertificate, hostCertificates, type Issued, type Order } from './records.js';

export const UNAVAILABLE = 'unavailable';

/** Let's Encrypt allows five failed validations of a name in an hour. These make three in the first. */
const AFTER_REFUSAL = { firstMs: 10 * 60_000, longestMs: 6 * 3_600_000 };
/** This counts the retries that users ask for too. */
const MAX_REFUSALS_AN_HOUR = 4;
const AFTER_NO_VERDICT = { firstMs: 5000, longestMs: 30 * 60_000 };
const LONGEST_RETRY_AFTER_MS = 7 * 24 * 3_600_000;

export interface OrderName {
  readonly host: string;
  readonly id: string;
}

export interface Miss {
  readonly type: string;
  readonly cause: string;
  readonly retryAfterMs?: number;
}

export function recentRefusals({ refusals = [] }: HostCertificate, nowNs: bigint): string[] {
  return refusals.filter((time) => !hasWaited(nsOf(time), HOUR_NS, nowNs));
}

/**
 * With a third of its life left. Counted on this server's clock, so that a wrong one cannot make it order without end.
 */
export function renewalAtNs({ receivedAt, startsAt, endsAt }: Issued, nowNs: bigint): bigint {
  return endOfWait(nsOf(receivedAt), ((nsOf(endsAt) - nsOf(startsAt)) * 2n) / 3n, nowNs);
}

/** The earliest that the failures so far allow. */
export function retryAtNs(record: HostCertificate, nowNs: bigint): bigint {
  const { failure } = record;
  const oldest = recentRefusals(record, nowNs).at(-MAX_REFUSALS_AN_HOUR);
  const allowedNs = oldest === undefined ? 0n : nsOf(oldest) + HOUR_NS;
  if (!failure) return allowedNs;
  const waitedNs = endOfWait(
    nsOf(failure.at),
    BigInt(Math.max(failure.waitMs, failure.leastWaitMs)) * MILLISECOND_NS,
    nowNs,
  );
  return waitedNs > allowedNs ? waitedNs : allowedNs;
}

/** A report about an order that has been given up meanwhile changes nothing. */
function ofOrder(
  state: State,
  { host, id }: OrderName,
  decide: (record: HostCertificate, order: Order) => Decision,
): Decision {
  const record = hostCertificates.get(state, host);
  return record?.order?.id === id ? decide(record, record.order) : accept();
}

export function advanceOrder(state: State, name: OrderName, step: Partial<Omit<Order, 'id' | 'issuer'>>): Decision {
  return ofOrder(state, name, (record, order) =>
    accept([hostCertificates.put(state, name.host, { ...record, order: { ...order, ...step } })]),
  );
}

export function completeOrder(
  state: State,
  name: OrderName,
  certificate: Pick<Issued, 'pem' | 'startsAt' | 'endsAt'>,
  { nowNs }: Context,
): Decision {
  return ofOrder(state, name, ({ users, refusals, issued: before }, { issuer }) => {
    const issued = { ...certificate, issuer, receivedAt: isoTime(nowNs) };
    const message = `${before ? 'renewed the' : 'got a'} certificate for ${name.host}`;
    const stored = accept([hostCertificates.put(state, name.host, { users, refusals, issued })]);
    return noting({ type: 'certificate-issued', level: 'change', message, ...users[0] }, stored);
  });
}

export function failOrder(
  state: State,
  name: OrderName,
  { type, cause, retryAfterMs = 0 }: Miss,
  { nowNs }: Context,
): Decision {
  return ofOrder(state, name, (record, order) => {
    const [at, isRefusal, before] = [isoTime(nowNs), type !== UNAVAILABLE, record.failure];
    const count = before && (before.type !== UNAVAILABLE) === isRefusal ? before.count + 1 : 1;
    const { firstMs, longestMs } = isRefusal ? AFTER_REFUSAL : AFTER_NO_VERDICT;
    const failure = {
      ...{ type, cause, at, since: before?.since ?? at, count },
      waitMs: Math.min(longestMs, firstMs * 2 ** (count - 1)),
      leastWaitMs: Math.min(LONGEST_RETRY_AFTER_MS, Math.ceil(retryAfterMs)),
      issuer: order.issuer,
      email: settingOf(state, 'acme.email'),
      unfinished: isRefusal ? undefined : order,
    };
    const refusals = [...recentRefusals(record, nowNs), ...(isRefusal ? [at] : [])];
    const stored = accept([hostCertificates.put(state, name.host, { ...record, order: undefined, failure, refusals })]);
    if (before?.cause === cause) return stored;
    const message = `could not get a certificate for ${name.host}: ${cause}`;
    return noting({ type: 'certificate-failed', level: 'problem', message, ...record.users[0] }, stored);
  });
}

/** The decision, after which the app's failed orders are tried again as soon as the CA's limits allow. */
export function retryingOrders<Value>(state: State, decision: Decision<Value>, app: string): Decision<Value> {
  const changes = [...certificatesOfApp(state, app)].flatMap(([host, record]) =>
    record.failure ? hostCertificates.put(state, host, { ...record, failure: { ...record.failure, waitMs: 0 } }) : [],
  );
  return decision.ok ? { ...decision, changes: [...decision.changes, ...changes] } : decision;
}
