import type { HttpRoute, Route } from '../../api/routing/routes.js';
import type { Backend, Instance } from './instances.js';

export interface Process {
  readonly guid: string;
  routes: readonly Route[];
  pools: Pool[];
  readonly slots: Map<number, Instance[]>;
}

interface Gathered {
  readonly backends: Backend[];
  /** The LRP that each belongs to, and the route that leads to it. */
  readonly sources: Map<Backend, { guid: string; route: Route }>;
  readonly newestGuid: string | undefined;
  readonly asksForHttps: 'all' | 'some' | 'none';
}

/** The instances behind one host and path, or one port, whichever LRPs they belong to. */
export class Pool {
  /** In the order in which they came. */
  readonly members = new Map<Process, Route[]>();
  #gathered: Gathered | undefined;
  #turn = 0;

  constructor(
    readonly name: string,
    /** An HTTP route's prefix, or ''. */
    readonly path: string,
  ) {}

  changed(): void {
    this.#gathered = undefined;
  }

  /** Which of its routes want plain HTTP redirected. They differ during a rollout. */
  get asksForHttps(): Gathered['asksForHttps'] {
    return this.#current.asksForHttps;
  }

  /** The LRP that a request counts for, also if it reached no instance. */
  processOf(backend: Backend | undefined): string | undefined {
    const { sources, newestGuid } = this.#current;
    return (backend && sources.get(backend)?.guid) ?? newestGuid;
  }

  httpRouteTo(backend: Backend): HttpRoute | undefined {
    const route = this.#current.sources.get(backend)?.route;
    return route?.kind === 'http' ? route : undefined;
  }

  /** Each in turn. One that is being avoided is chosen only when no other is left. */
  choose(tried: readonly Backend[], nowMs: number): Backend | undefined {
    const { backends } = this.#current;
    let lastResort: Backend | undefined;
    for (let left = backends.length; left > 0; left--) {
      const backend = backends[(this.#turn = (this.#turn + 1) % backends.length)]!;
      if (tried.includes(backend)) continue;
      if (backend.avoidUntilMs <= nowMs) return backend;
      if (!lastResort || backend.avoidUntilMs < lastResort.avoidUntilMs) lastResort = backend;
    }
    return lastResort;
  }

  get #current(): Gathered {
    return (this.#gathered ??= this.#gather());
  }

  #gather(): Gathered {
    const sources: Gathered['sources'] = new Map();
    for (const [{ guid, slots }, routes] of this.members) {
      for (const route of routes) {
        const source = { guid, route };
        for (const instances of slots.values()) {
          for (const instance of instances) {
            const backend = instance.backendFor(route.containerPort);
            if (backend) sources.set(backend, source);
          }
        }
      }
    }
    const asks = [...this.members.values()].map((routes) => routes.some((route) => 'https' in route && route.https));
    return {
      backends: [...sources.keys()],
      sources,
      newestGuid: [...this.members.keys()].at(-1)?.guid,
      asksForHttps: !asks.includes(true) ? 'none' : asks.includes(false) ? 'some' : 'all',
    };
  }
}
