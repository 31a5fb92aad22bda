import { sleep } from '../../src/platform/clock.js';
import { Process } from './time.js';

/** A short one is renewed within a simulation. */
const LIFETIMES_MS = [100_000, 30 * 86_400_000];

const factsOf = ({ cert, key }) => {
  const facts = JSON.parse(cert);
  return facts.key === key ? facts : { fault: 'holds a key that is not that of its first certificate' };
};

/** An ACME CA, which asks a router for each challenge. A certificate is the JSON of its facts. */
export class Ca {
  /** The odds, in percent, that a call fails, before or after it has taken effect. */
  faultiness = 0;
  /** An order's URL is its position. */
  orders = [];
  #keys = 0;

  constructor(simulation) {
    this.simulation = simulation;
    this.process = new Process(simulation.time);
    this.lifetimeMs = simulation.chance.among(LIFETIMES_MS);
  }

  /** For one process of the server. */
  toolsFor({ clock }) {
    const { chance, checks } = this.simulation;
    const travel = async () => {
      await sleep(clock, 1 + chance.upTo(200));
      if (chance.percent(this.faultiness / 2)) throw new Error('the CA does not answer');
    };
    const remote =
      (call) =>
      async (...args) => {
        await travel();
        const answer = structuredClone(call(...args));
        return travel().then(() => answer);
      };
    const account = {
      createOrder: ({ identifiers: [{ value: host }] }) => {
        checks.certificates.ordered(host);
        return remote(() => this.#createOrder(host))();
      },
      getOrder: remote(({ url }) => ({ url, status: this.orders[url].status })),
      getAuthorizations: remote(({ url }) => [this.#authorizationOf(url)]),
      getChallengeKeyAuthorization: async ({ url }) => `token-${url}`,
      completeChallenge: remote(({ url }) => this.#validate(url)),
      finalizeOrder: remote(({ url }, key) => this.#issue(this.orders[url], key)),
      getCertificate: remote(({ url }) => this.orders[url].certificate),
    };
    return {
      openAccount: () => travel().then(() => account),
      newKey: async () => `key-${++this.#keys}`,
      certificateRequest: async (host, key) => key,
      factsOf,
      random: () => chance.next(),
    };
  }

  #createOrder(host) {
    return { url: String(this.orders.push({ host, status: 'pending', challenge: 'pending' }) - 1) };
  }

  #authorizationOf(url) {
    const { challenge, error } = this.orders[url];
    const status = challenge === 'processing' ? 'pending' : challenge;
    return { status, challenges: [{ type: 'http-01', url, status: challenge, error }] };
  }

  #validate(url) {
    const { chance, routers, checks } = this.simulation;
    const order = this.orders[url];
    if (order.challenge !== 'pending') return;
    order.challenge = 'processing';
    this.process.after(chance.upTo(1500), () => {
      const router = chance.among(routers.filter(({ process }) => process.alive));
      const isRight = router?.certificateOf(order.host).challenge === `token-${url}`;
      if (isRight) return Object.assign(order, { status: 'ready', challenge: 'valid' });
      const error = { type: 'urn:ietf:params:acme:error:unauthorized', detail: 'the answer is wrong' };
      Object.assign(order, { status: 'invalid', challenge: 'invalid', error });
      checks.certificates.answeredWrongly(order.host, url, router);
    });
  }

  #issue(order, key) {
    const { chance, checks } = this.simulation;
    if (order.status !== 'ready') return;
    const nowMs = Number(this.process.clock.nowNs() / 1_000_000n);
    const [startsAt, endsAt] = [nowMs, nowMs + this.lifetimeMs].map((ms) => new Date(ms).toISOString());
    order.status = 'processing';
    order.certificate = JSON.stringify({ names: [order.host], key, startsAt, endsAt });
    checks.count('certificate signed');
    this.process.after(chance.upTo(1000), () => (order.status = 'valid'));
  }
}
