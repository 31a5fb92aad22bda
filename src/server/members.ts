import { isIP } from 'node:net';
import { type MembersUpdate, watchMembers } from '../api/members.js';
import { keyOf } from '../core/identity/identities.js';
import { mayChangeMembers, memberAddresses, noteOrigin } from '../core/links/members.js';
import type { State } from '../core/state/state.js';
import { isLoopbackHost, plainAddress } from '../platform/addresses.js';
import type { Engine } from './engine/engine.js';
import { serveLines } from './http/endpoints.js';
import type { Route, UpgradeRoute } from './http/route.js';
import { readOnWake, type Subscribe } from './wake-ups.js';

interface Version {
  readonly serial: number;
  readonly addresses: ReadonlySet<string>;
  /** From the version before it. */
  readonly change: MembersUpdate;
}

/** Tells cells and routers which addresses are the cluster's. A slow follower skips to the latest, so nothing queues. */
export class Members {
  readonly route: Route = serveLines(watchMembers, (_, { signal }) => Promise.resolve(this.#follow(signal)));
  readonly #wakers = new Set<() => void>();
  #latest: Version = { serial: 0, addresses: new Set(), change: { whole: true, added: [], removed: [] } };
  #isStale = true;

  constructor(private readonly engine: Engine) {
    engine.listen({
      serving: () => (this.#isStale = true),
      committed: (applied) => {
        if (!applied.some(({ changes }) => changes.some(mayChangeMembers))) return;
        this.#isStale = true;
        for (const wake of this.#wakers) wake();
      },
    });
  }

  /** The route of a link, which also notes where each link comes from. */
  noting(link: UpgradeRoute): UpgradeRoute {
    return {
      ...link,
      upgrade: (request, socket, head, identity) => {
        const address = plainAddress(request.socket.remoteAddress ?? '');
        if (identity.role !== 'admin' && isIP(address) && !isLoopbackHost(address)) {
          this.engine.submit((state) => noteOrigin(state, keyOf(identity), address));
        }
        return link.upgrade(request, socket, head, identity);
      },
    };
  }

  #read(state: State): Version {
    if (!this.#isStale) return this.#latest;
    this.#isStale = false;
    const { serial, addresses: before } = this.#latest;
    const addresses = new Set(memberAddresses(state).filter((address) => isIP(address) && !isLoopbackHost(address)));
    const [added, removed] = [
      [...addresses].filter((one) => !before.has(one)),
      [...before].filter((one) => !addresses.has(one)),
    ];
    if (added.length + removed.length === 0) return this.#latest;
    return (this.#latest = { serial: serial + 1, addresses, change: { whole: false, added, removed } });
  }

  async *#follow(signal: AbortSignal): AsyncGenerator<MembersUpdate> {
    const subscribe: Subscribe = (wake) => {
      this.#wakers.add(wake);
      return () => void this.#wakers.delete(wake);
    };
    const versions = readOnWake(signal, [subscribe], () => this.engine.read((state) => this.#read(state)));
    let sent = -Infinity;
    for await (const { serial, addresses, change } of versions) {
      if (serial === sent + 1) yield change;
      else if (serial !== sent) yield { whole: true, added: [...addresses], removed: [] };
      sent = serial;
    }
  }
}
