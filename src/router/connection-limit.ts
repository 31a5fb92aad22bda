import type { RouterStats } from './stats.js';
import type { Pool } from './table/pool.js';

/** A connection that has only just come, or only just been answered, is not yet a slow one. */
const SLOW_AFTER_MS = 1000;

/** A client's connection. */
export interface OpenConnection {
  /** The route that it is using now. */
  readonly pool: Pool | undefined;
  /** Since when it has been the client's turn, if it is. */
  readonly awaitingClientSinceMs: number | undefined;
  /** A request is under way, which a shutdown should let finish. */
  readonly hasRequest: boolean;
  /** Enforces its deadlines. */
  tick(nowMs: number): void;
  destroy(): void;
}

/** Bounds the number of connections. When it is reached, newcomers get the places of whoever is using them up. */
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
    const slow = this.#slowClients(nowMs);
    // Several at a time, since finding them takes a look at every connection.
    for (const connection of (slow.length > 0 ? slow : this.#largestGroup()).slice(0, Math.ceil(this.limit / 100))) {
      this.stats.evictions++;
      this.remove(connection);
      connection.destroy();
    }
  }

  add(connection: OpenConnection): void {
    this.stats.openConnections = this.#all.add(connection).size;
  }

  remove(connection: OpenConnection): void {
    this.#all.delete(connection);
    this.stats.openConnections = this.#all.size;
  }

  #slowClients(nowMs: number): OpenConnection[] {
    return [...this.#all]
      .filter(({ awaitingClientSinceMs = nowMs }) => nowMs - awaitingClientSinceMs > SLOW_AFTER_MS)
      .sort((a, b) => a.awaitingClientSinceMs! - b.awaitingClientSinceMs!);
  }

  /** The connections of the route that has most, the oldest first. Those without a route count as one more. */
  #largestGroup(): OpenConnection[] {
    const groups = new Map<string | undefined, OpenConnection[]>();
    for (const connection of this.#all) {
      const name = connection.pool?.name;
      if (!groups.get(name)?.push(connection)) groups.set(name, [connection]);
    }
    return [...groups.values()].reduce((most, group) => (group.length > most.length ? group : most));
  }
}
