import type { RouterStats } from './stats.js';
import type { Pool } from './table/pool.js';

/** A connection that has only just come, or only just been answered, is not yet a slow one. */
const SLOW_AFTER_MS = 1000;

/** A client's connection, or a stream of one. */
export interface OpenConnection {
  readonly isStream?: boolean;
  /** The route that it is using now. */
  readonly pool: Pool | undefined;
  /** When it last got anywhere. */
  readonly progressAtMs: number;
  /** It is the client's turn. */
  readonly awaitsClient: boolean;
  /** Since when work has been under way that a shutdown should let finish. */
  readonly busySinceMs: number | undefined;
  /** That work may never end, as with a WebSocket or a stream of events. */
  readonly isEndless?: boolean;
  /** The client has not been told to stop, so a request may be on its way. */
  readonly expectsRequest?: boolean;
  /** Tells the client that further requests need another connection. */
  takeNoMore?(): void;
  /** Enforces its deadlines. */
  tick(nowMs: number): void;
  destroy(): void;
}

/**
 * Bounds the number of connections. At the limit it closes slow connections, or else idle ones and those of the
 * busiest route.
 */
export class ConnectionLimit {
  readonly #all = new Set<OpenConnection>();
  readonly all: ReadonlySet<OpenConnection> = this.#all;

  constructor(
    private readonly limit: number,
    private readonly stats: RouterStats,
  ) {}

  /** To be called before a new connection is added. */
  makeRoom(nowMs: number): void {
    if (this.#all.size < this.limit) return;
    const waiting = [...this.#all].filter(({ awaitsClient }) => awaitsClient);
    const slow = waiting.filter(({ progressAtMs }) => nowMs - progressAtMs > SLOW_AFTER_MS);
    const candidates = slow.length > 0 ? slow : [...new Set([...waiting, ...this.#largestGroup()])];
    candidates.sort((a, b) => a.progressAtMs - b.progressAtMs);
    // Several at a time, since finding them takes a look at every connection.
    for (const connection of candidates.slice(0, Math.ceil(this.limit / 100))) {
      this.stats.evictions++;
      this.remove(connection);
      connection.destroy();
    }
  }

  add(connection: OpenConnection): void {
    this.#all.add(connection);
    if (!connection.isStream) this.stats.openConnections++;
  }

  remove(connection: OpenConnection): void {
    if (this.#all.delete(connection) && !connection.isStream) this.stats.openConnections--;
  }

  /** The connections of the route that has most. Those without a route count as one more. */
  #largestGroup(): OpenConnection[] {
    const groups = new Map<string | undefined, OpenConnection[]>();
    for (const connection of this.#all) {
      const name = connection.pool?.name;
      if (!groups.get(name)?.push(connection)) groups.set(name, [connection]);
    }
    return [...groups.values()].reduce((most, group) => (group.length > most.length ? group : most));
  }
}
