import type { Route } from '../../api/routing/routes.js';
import type { Backend, Instance } from './instances.js';

export interface Process {
  routes: readonly Route[];
  pools: Pool[];
  readonly slots: Map<number, Instance[]>;
}

/** The instances behind one host and path, or one port, whichever LRPs they belong to. */
export class Pool {
  /** In the order in which they came. */
  readonly members = new Map<Process, Route[]>();
  #backends: Backend[] | undefined;
  #turn = 0;

  constructor(
    readonly name: string,
    /** An HTTP route's prefix, or ''. */
    readonly path: string,
  ) {}

  changed(): void {
    this.#backends = undefined;
  }

  /** Each in turn. One that is being avoided is chosen only when no other is left. */
  choose(tried: readonly Backend[], nowMs: number): Backend | undefined {
    const backends = (this.#backends ??= this.#gather());
    let lastResort: Backend | undefined;
    for (let left = backends.length; left > 0; left--) {
      const backend = backends[(this.#turn = (this.#turn + 1) % backends.length)]!;
      if (tried.includes(backend)) continue;
      if (backend.avoidUntilMs <= nowMs) return backend;
      if (!lastResort || backend.avoidUntilMs < lastResort.avoidUntilMs) lastResort = backend;
    }
    return lastResort;
  }

  #gather(): Backend[] {
    const backends: Backend[] = [];
    for (const [{ slots }, routes] of this.members) {
      for (const containerPort of new Set(routes.map((route) => route.containerPort))) {
        for (const instances of slots.values()) {
          for (const instance of instances) {
            const backend = instance.backendFor(containerPort);
            if (backend) backends.push(backend);
          }
        }
      }
    }
    return backends;
  }
}
