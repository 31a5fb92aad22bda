import { getLocalCa, LOCAL_CA } from '../../api/certificates.js';
import { secretKey } from '../../api/routing/routes.js';
import { advanceOrder, completeOrder, failOrder, type Miss, UNAVAILABLE } from '../../core/certificates/orders.js';
import { hostCertificates, type Order, secretNameFor } from '../../core/certificates/records.js';
import { wrongHostIn } from '../../core/routing/certificate-facts.js';
import { settingOf } from '../../core/settings/settings.js';
import { shown } from '../../core/shown.js';
import type { Certified } from '../../platform/certificates/keys.js';
import { sleep } from '../../platform/clock.js';
import { causeOf } from '../../platform/errors.js';
import type { Applied } from '../engine/batch.js';
import { serve } from '../http/endpoints.js';
import type { Route } from '../http/route.js';
import type { ServerParts } from '../parts.js';
import type { Routers } from '../routers/routers.js';
import type { Account } from './acme.js';
import { CaError } from './ca-error.js';
import { carryOut } from './carry-out.js';
import { accountKey, localCa, signLocally } from './keys.js';
import { type OrderTools, systemTools } from './tools.js';

const AT_ONCE = 4;
/** Longer than a router that has lost its link is expected back. */
const ROUTERS_MS = 15_000;
const ROUTERS_POLL_MS = 50;

function missOf(error: unknown): Miss {
  const { type = UNAVAILABLE, retryAfterMs } = error instanceof CaError ? error : {};
  return { type, cause: shown(causeOf(error)), retryAfterMs };
}

/** Carries out the orders that the state holds, for as long as this server is active. */
export class CertificateOrders {
  readonly route: Route;
  readonly #waiting = new Map<string, Order>();
  readonly #running = new Map<string, AbortController>();
  #account: { name: string; opened: Promise<Account> } | undefined;

  constructor(
    private readonly parts: Pick<ServerParts, 'engine' | 'clock' | 'logger'> & { routers: Routers },
    private readonly tools: OrderTools = systemTools,
  ) {
    const { engine } = parts;
    this.route = serve(getLocalCa, async () => ({ certificate: (await localCa(parts)).cert }));
    engine.listen({
      serving: () => {
        for (const [host, { order }] of hostCertificates.all(engine.peek())) if (order) this.#follow(host, order);
      },
      committed: (applied) => this.#committed(applied),
      interrupted: () => {
        this.#waiting.clear();
        for (const running of this.#running.values()) running.abort();
        this.#running.clear();
      },
    });
  }

  #committed(applied: readonly Applied[]): void {
    if (!this.parts.engine.isServing) return;
    for (const { changes } of applied) {
      for (const change of changes) {
        if (hostCertificates.owns(change) && change.before?.order?.id !== change.after?.order?.id)
          this.#follow(change.key, change.after?.order);
      }
    }
  }

  #follow(host: string, order: Order | undefined): void {
    this.#running.get(host)?.abort();
    this.#running.delete(host);
    if (order) this.#waiting.set(host, order);
    else this.#waiting.delete(host);
    for (const [next, waiting] of this.#waiting) {
      if (this.#running.size >= AT_ONCE) return;
      const running = new AbortController();
      this.#waiting.delete(next);
      this.#running.set(next, running);
      void this.#run(next, waiting, running.signal);
    }
  }

  /** Either outcome ends the order, and its commit makes room for the next. */
  async #run(host: string, order: Order, signal: AbortSignal): Promise<void> {
    const { engine, logger } = this.parts;
    const name = { host, id: order.id };
    try {
      const { cert, key } = await (order.issuer === LOCAL_CA
        ? signLocally(host, this.parts)
        : this.#askCa(host, order, signal));
      const facts = this.tools.factsOf({ cert, key });
      const flaw = 'fault' in facts ? facts.fault : wrongHostIn(facts, [host]);
      if ('fault' in facts || flaw) throw new CaError('invalid', `its answer ${flaw}`);
      const certificate = { pem: `${cert.trimEnd()}\n${key}`, startsAt: facts.startsAt, endsAt: facts.endsAt };
      engine.submit((state, context) => completeOrder(state, name, certificate, context));
    } catch (error) {
      if (signal.aborted) return;
      const miss = missOf(error);
      this.#account = undefined;
      logger.warn({ host, cause: miss.cause }, 'cannot get a certificate');
      engine.submit((state, context) => failOrder(state, name, miss, context));
    }
  }

  async #askCa(host: string, order: Order, signal: AbortSignal): Promise<Certified> {
    const { engine, clock } = this.parts;
    const { tools } = this;
    const email = (await engine.read((state) => settingOf(state, 'acme.email'))) ?? '';
    const key = await accountKey(engine, () => tools.newKey());
    const name = `${order.issuer} ${email}`;
    if (this.#account?.name !== name) this.#account = { name, opened: tools.openAccount(order.issuer, key, email) };
    return carryOut(order, {
      account: await this.#account.opened,
      async record(step) {
        // After a failed commit, the same order is taken up anew while this attempt may still await the CA.
        signal.throwIfAborted();
        await engine.record((state) => advanceOrder(state, { host, id: order.id }, step));
        signal.throwIfAborted();
      },
      routersAnswer: () => this.#untilRoutersHold(host, signal),
      ...{ tools, host, clock, signal },
    });
  }

  /** The CA may ask any of them, and counts each wrong answer against its limits. */
  async #untilRoutersHold(host: string, signal: AbortSignal): Promise<void> {
    const { routers, clock } = this.parts;
    const beganMs = clock.monotonicMs();
    do {
      await sleep(clock, ROUTERS_POLL_MS, signal);
      if (routers.allHold(secretKey(secretNameFor(host)))) return;
    } while (clock.monotonicMs() - beganMs < ROUTERS_MS);
    throw new Error("not every router has confirmed the CA's challenge");
  }
}
