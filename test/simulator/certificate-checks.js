import { automaticHostsOf, hostCertificates } from '../../src/core/certificates/records.js';

const AFTER_REFUSAL_MS = { first: 10 * 60_000, longest: 6 * 3_600_000 };

const urlIn = (record) => (record?.order ?? record?.failure?.unfinished)?.url;

/** Every HTTPS route ends up with a certificate on every router, and the CA is asked no more than that needs. */
export class CertificateChecks {
  /** By host: the URL of an order that the store knows of, while a route has wanted it ever since. */
  #open = new Map();
  /** By host: when its certificate was stored, unless the server's clock has jumped since. */
  #storedMs = new Map();
  #isClockRight = true;

  constructor(simulation) {
    this.simulation = simulation;
  }

  /** A commit may have landed without the server that made it hearing so. */
  loaded(state) {
    for (const [host, url] of this.#open) if (urlIn(hostCertificates.get(state, host)) !== url) this.#open.delete(host);
  }

  notice(change) {
    if (!hostCertificates.owns(change)) return;
    const { checks, time } = this.simulation;
    const { key: host, before, after } = change;
    const isNew = after?.issued && after.issued.pem !== before?.issued?.pem;
    if (isNew) checks.count(before.issued ? 'certificate renewed' : 'certificate got');
    if (isNew && this.#isClockRight) this.#storedMs.set(host, time.nowMs);
    if (after?.failure && before.order && !after.order) checks.count(`order failed: ${after.failure.type}`);
    // A clock that was wrong may have made it seem due.
    if (isNew || !after?.users.length || !(after.order ?? after.failure)) this.#open.delete(host);
    else if (after.order?.url) this.#open.set(host, after.order.url);
  }

  clockJumped() {
    this.#isClockRight = false;
    this.#storedMs.clear();
  }

  ordered(host) {
    const { checks, time, ca } = this.simulation;
    const open = ca.orders[this.#open.get(host)];
    if (open && open.status !== 'invalid') checks.fail(`${host} gets a second order while its first is open`);
    if (time.nowMs - this.#storedMs.get(host) < ca.lifetimeMs / 2)
      checks.fail(`${host} gets an order while its certificate is new`);
  }

  /** The CA counts each against its limits. Only a fault, or a route that has gone meanwhile, excuses one. */
  answeredWrongly(host, url, router) {
    const { checks } = this.simulation;
    if (router && !checks.stops.isLost(router) && this.#open.get(host) === url)
      checks.fail(`the CA was asked to check ${host} before ${router.id} had the challenge`);
  }

  /** How much refusals in a row add to the wait after a single one. By the CA's count, not by the server's own. */
  extraWaitMs() {
    const inARow = new Map();
    for (const { host, status } of this.simulation.ca.orders) {
      if (status === 'valid') inARow.delete(host);
      if (status === 'invalid') inARow.set(host, (inARow.get(host) ?? 0) + 1);
    }
    const { first, longest } = AFTER_REFUSAL_MS;
    return Math.min(longest, first * 2 ** (Math.max(1, ...inARow.values()) - 1)) - first;
  }

  unsettled(state) {
    for (const host of [...state.desired.values()].flatMap(automaticHostsOf)) {
      const { issued, order, failure } = hostCertificates.get(state, host) ?? {};
      if (!issued) return `${host} has no certificate`;
      if (order ?? failure) return `the order for ${host} has not ended`;
      const router = this.simulation.routers.find((one) => one.certificateOf(host).pem !== issued.pem);
      if (router) return `${router.id} lacks the certificate of ${host}`;
    }
    return undefined;
  }
}
