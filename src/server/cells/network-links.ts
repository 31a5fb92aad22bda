import type { ToCell } from '../../api/link.js';
import type { NetworkReport } from '../../api/network/link.js';
import { noteNetworkCondition } from '../../core/cells/network.js';
import { NetworkFeed } from '../../core/network/feed.js';
import type { Clock } from '../../platform/clock.js';
import type { Logger } from '../../platform/logger.js';
import type { Applied } from '../engine/batch.js';
import type { Engine } from '../engine/engine.js';
import { DRAIN_MS, HeldStops } from '../routers/held-stops.js';

/** The private network's part of the cells' links. */
export class NetworkLinks {
  readonly #senders = new Map<string, (message: ToCell) => void>();
  readonly #stops: HeldStops;
  #feed: NetworkFeed | undefined;

  constructor(private readonly parts: { engine: Engine; clock: Clock; logger: Logger }) {
    this.#stops = new HeldStops((id) => this.#feed?.mayUse(id) ?? false, parts);
    parts.engine.listen({
      serving: () => (this.#feed = new NetworkFeed(parts.engine.peek())),
      committed: (applied) => this.#committed(applied),
      interrupted: () => {
        this.#stops.abandon();
        this.#feed = undefined;
      },
    });
  }

  /** For a cell that has just been welcomed. */
  follow(cellId: string, send: (message: ToCell) => void): void {
    this.#senders.set(cellId, send);
    this.#feed?.follow(cellId);
    this.#sendUpdates();
  }

  unfollow(cellId: string): void {
    if (!this.#senders.delete(cellId)) return;
    this.#feed?.unfollow(cellId);
    this.parts.engine.submit((state) => noteNetworkCondition(state, cellId, undefined));
  }

  receive(cellId: string, report: NetworkReport): void {
    if (report.kind === 'network-condition')
      return this.parts.engine.submit((state) => noteNetworkCondition(state, cellId, report.condition));
    this.#feed?.applied(cellId, report.serial);
    this.#stops.review();
  }

  /** Like the routers' `released`, for the cells' balancing. */
  released(containerId: string): Promise<void> | undefined {
    return this.#stops.hold(containerId);
  }

  /**
   * Asked with `released`. It gives what is left of the time in which calls may finish. A service that has no other
   * instance gets none, since waiting would only keep it away for longer.
   */
  drainTimer(containerId: string): () => number | undefined {
    const { clock } = this.parts;
    const untilMs = this.#feed?.isWorthDraining(containerId) ? clock.monotonicMs() + DRAIN_MS : undefined;
    return () => untilMs && Math.max(0, Math.round(untilMs - clock.monotonicMs()));
  }

  #committed(applied: readonly Applied[]): void {
    for (const { changes } of applied) for (const change of changes) this.#feed?.notice(change);
    this.#sendUpdates();
    this.#stops.review();
  }

  #sendUpdates(): void {
    for (const [cellId, update] of this.#feed?.takeUpdates() ?? []) this.#senders.get(cellId)?.(update);
  }
}
