import {
  fromRouter,
  type FromRouter,
  ROUTER_LINK_PATH,
  ROUTER_LINK_VERSION,
  type RouterDescription,
  type ToRouter,
} from '../../api/routing/link.js';
import { noteClock } from '../../core/cells/clocks.js';
import type { Change } from '../../core/decision.js';
import { markRouter, noteRouter, registerRouter, routers } from '../../core/routing/routers.js';
import { routesOfRecord } from '../../core/routing/table.js';
import { copiesIn } from '../../core/state/records.js';
import type { CancelTimer, Clock } from '../../platform/clock.js';
import type { Link, LinkHandlers } from '../../platform/link/link.js';
import type { Logger } from '../../platform/logger.js';
import type { Applied } from '../engine/batch.js';
import { Engine } from '../engine/engine.js';
import { linkRoute } from '../http/link-route.js';
import type { Identity, Route, UpgradeRoute } from '../http/route.js';
import { ErrorWatch } from './error-watch.js';
import { HeldStops } from './held-stops.js';
import { RouterSession } from './router-session.js';
import { routerRoutes } from './routes.js';
import { Traffic } from './traffic.js';

/** How long a router without a link is expected back, and taken to be serving from its last table. */
const RETURN_MS = 10_000;
/** The ending that `TaskRecord.containerId` gives. An instance's id is a UUID. */
const TASK_CONTAINER = /\.\d+\.\d+$/;
const KNOWN_KINDS = new Set<unknown>(fromRouter.options.map(({ shape }) => shape.kind.value));

/** The server's end of every router's link. */
export class Routers {
  readonly routes: readonly Route[];
  readonly upgrades: readonly UpgradeRoute[];
  readonly traffic: Traffic;

  readonly #links = new Set<Link<ToRouter>>();
  readonly #sessions = new Map<string, RouterSession>();
  readonly #expected = new Map<string, { serving: boolean; cancel: CancelTimer }>();
  readonly #stops: HeldStops;
  readonly #errors: ErrorWatch;
  /** While some router's table is unknown: the processes that lost routes meanwhile. */
  readonly #onceRouted = new Set<string>();
  /** While some router's table is unknown: the instances in the last commit that it cannot hold even so. */
  readonly #neverRouted = new Set<string>();

  constructor(private readonly parts: { engine: Engine; clock: Clock; logger: Logger }) {
    this.#stops = new HeldStops((id) => this.#inUse(id), parts);
    this.traffic = new Traffic(parts.clock);
    this.#errors = new ErrorWatch(parts);
    parts.engine.listen({
      serving: () => this.#expectKnownRouters(),
      committed: (applied) => this.#committed(applied),
      interrupted: () => this.#interrupted(),
    });
    this.routes = routerRoutes(parts.engine, this.traffic);
    this.upgrades = [linkRoute({ path: ROUTER_LINK_PATH, roles: ['router'] }, this, parts)];
  }

  /**
   * Asked before a container is told to stop, once its unroutable record is committed. Resolves, within a bound, when no
   * router has a request in flight there; `undefined` if there is nothing to wait for.
   */
  released(containerId: string): Promise<void> | undefined {
    if (TASK_CONTAINER.test(containerId) || this.#neverRouted.has(containerId)) return undefined;
    return this.#stops.hold(containerId);
  }

  /** Whether every router that serves holds what is committed under this key of its certificates. */
  allHold(certificateKey: string): boolean {
    const sessions = [...this.#sessions.values()];
    return (
      sessions.length > 0 && !this.#someTableIsUnknown() && sessions.every(({ feed }) => feed.holds(certificateKey))
    );
  }

  /** Takes on a link, which `open` makes around the given handlers. */
  accept(identity: Identity, open: (handlers: LinkHandlers) => Link<ToRouter>): void {
    let session: RouterSession | undefined;
    let leaving = false;
    const link = open({
      message: (raw) => {
        const { kind, version } = raw as { kind: unknown; version?: unknown };
        if (kind === 'hello' && version !== ROUTER_LINK_VERSION) {
          const versions = `the router speaks link version ${String(version)} and the server ${ROUTER_LINK_VERSION}`;
          return refuse(link, `${versions}: upgrade the older one`);
        }
        // A newer router may send kinds that this server can do without.
        if (session && !KNOWN_KINDS.has(kind)) return;
        const message = fromRouter.parse(raw);
        if (message.kind === 'hello' && !session) session = this.#greet(link, identity, message.router);
        else if (message.kind === 'hello' || !session) throw new Error('a hello comes first, and once');
        else if (message.kind !== 'leaving') this.#hear(session, message);
        else {
          leaving = true;
          link.close('the router has stopped');
        }
      },
      closed: (reason) => {
        this.#links.delete(link);
        if (session) this.#unlinked(session, reason, leaving);
      },
    });
    this.#links.add(link);
  }

  #hear(session: RouterSession, message: Exclude<FromRouter, { kind: 'hello' | 'leaving' }>): void {
    const [{ engine }, { name }] = [this.parts, session];
    switch (message.kind) {
      case 'applied':
        session.applied(message);
        return this.#stops.review();
      case 'idle':
        session.feed.idle(message.id);
        return this.#stops.review([message.id]);
      case 'condition':
        return engine.submit((state) => noteRouter(state, name, message));
      case 'traffic':
        this.#errors.record(message.counts);
        return this.traffic.record(message.counts);
      case 'clock':
        return engine.submit((state, context) => noteClock(state, { routerName: name }, message.nowMs, context));
    }
  }

  #greet(link: Link<ToRouter>, identity: Identity, router: RouterDescription): RouterSession | undefined {
    const { name } = router;
    if (identity.role === 'router' && identity.name !== name) {
      return void refuse(link, `these credentials are those of the router ${identity.name}, not of ${name}`);
    }
    this.#sessions.get(name)?.link.close('the router has opened a newer link');
    this.parts.engine.submit((state, context) => registerRouter(state, router, context));
    const session = new RouterSession(name, link, this.parts);
    this.#sessions.set(name, session);
    this.#expected.get(name)?.cancel();
    this.#expected.delete(name);
    this.parts.logger.info({ router: name }, 'router connected');
    return session;
  }

  #unlinked(session: RouterSession, reason: string, leaving: boolean): void {
    const { engine, logger } = this.parts;
    const { name } = session;
    session.end();
    this.#sessions.delete(name);
    logger.info({ router: name, reason }, 'router disconnected');
    if (!engine.isServing) return;
    this.#expect(name, !leaving);
    engine.submit((state) => noteRouter(state, name, undefined));
    if (leaving) engine.submit((state, context) => markRouter(state, name, 'left', context));
    this.#stops.review();
  }

  #expectKnownRouters(): void {
    this.traffic.restart();
    for (const [name, { status }] of routers.all(this.parts.engine.peek())) {
      if (status !== 'lost') this.#expect(name, status === 'present');
    }
  }

  #expect(name: string, serving: boolean): void {
    const { engine, clock, logger } = this.parts;
    const cancel = clock.after(RETURN_MS, () => {
      this.#expected.delete(name);
      if (serving) logger.warn({ router: name }, 'router lost');
      engine.submit((state, context) => markRouter(state, name, 'lost', context));
      this.#stops.review();
    });
    this.#expected.set(name, { serving, cancel });
  }

  #someTableIsUnknown(): boolean {
    for (const { serving } of this.#expected.values()) if (serving) return true;
    for (const { feed } of this.#sessions.values()) if (!feed.inStep) return true;
    return false;
  }

  #inUse(id: string): boolean {
    for (const { feed } of this.#sessions.values()) if (feed.mayUse(id)) return true;
    return this.#someTableIsUnknown();
  }

  #committed(applied: readonly Applied[]): void {
    const unknown = this.#someTableIsUnknown();
    this.#neverRouted.clear();
    if (!unknown) this.#onceRouted.clear();
    if ((!unknown && this.#sessions.size === 0) || !this.parts.engine.isServing) return;
    const changes = applied.flatMap((decision) => decision.changes);
    for (const session of this.#sessions.values()) session.committed(changes);
    if (unknown) this.#exemptUnrouted(changes);
  }

  #exemptUnrouted(changes: readonly Change[]): void {
    const { desired } = this.parts.engine.peek();
    for (const change of changes) {
      if (change.kind !== 'desired' || routesOfRecord(change.before).length === 0) continue;
      this.#onceRouted.add(change.before!.processGuid);
    }
    const removed = new Set(changes.map((change) => change.kind === 'desired' && change.before?.processGuid));
    for (const change of changes) {
      if (change.kind !== 'slot' || this.#onceRouted.has(change.processGuid)) continue;
      const lrp = desired.get(change.processGuid);
      // What an LRP that was removed earlier had is no longer known.
      if (lrp ? routesOfRecord(lrp).length > 0 : !removed.has(change.processGuid)) continue;
      for (const { instanceGuid } of copiesIn(change.before)) this.#neverRouted.add(instanceGuid);
    }
  }

  #interrupted(): void {
    this.#stops.abandon();
    for (const link of [...this.#links]) link.close('the server has stopped serving');
    for (const { cancel } of this.#expected.values()) cancel();
    this.#expected.clear();
  }
}

function refuse(link: Link<ToRouter>, reason: string): void {
  link.send({ kind: 'refused', reason });
  link.close(reason);
}
