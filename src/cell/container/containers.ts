import { createHash } from 'node:crypto';
import { readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { causeOf } from '../../platform/errors.js';
import { Slots } from '../../platform/slots.js';
import type { Container, RunOrder, StopRanks } from '../reconciler.js';
import { manyListenerController, never } from '../waiting.js';
import { Journal } from './journal.js';
import { LiveContainer } from './live-container.js';
import type { Services } from './services.js';

/** In one turn of the event loop, so that heartbeats and reports go out while hundreds start. */
const STARTS_PER_TURN = 4;
const REMOVALS_AT_ONCE = 2;

/** An id is the server's text, and may not be fit for a file name. */
export function keyOf(id: string): string {
  return createHash('sha256').update(id).digest('hex').slice(0, 24);
}

/** Makes real containers for the reconciler, and finds those of earlier runs. */
export class Containers {
  readonly #closing = manyListenerController();
  readonly #journals = new Map<string, Journal>();
  readonly #removals = new Map<string, Promise<void>>();
  readonly #starts = new Slots(STARTS_PER_TURN);
  readonly #removing = new Slots(REMOVALS_AT_ONCE);
  readonly #services: Services;

  readonly stopRanks: StopRanks = {
    get: (id) => this.#journals.get(keyOf(id))?.facts.stopRank ?? 0,
    set: (id, stopRank) => {
      if (this.stopRanks.get(id) !== stopRank) this.#journals.get(keyOf(id))?.note({ stopRank });
    },
  };

  constructor(
    private readonly folder: string,
    services: Omit<Services, 'turn' | 'discard' | 'closed'>,
  ) {
    this.#services = {
      ...services,
      turn: (key) => this.#turn(key),
      discard: (key) => {
        this.#journals.delete(key);
        this.#remove(key);
      },
      closed: this.#closing.signal,
    };
  }

  /** Also clears whatever a crash left half made or half removed. */
  adopt(): Container[] {
    const { clock, runtimes, logs, volumes } = this.#services;
    const containers: Container[] = [];
    const inUse = new Set<string>();
    for (const key of readdirSync(this.folder)) {
      const found = Journal.read(join(this.folder, key), clock);
      if (!found) {
        rmSync(join(this.folder, key));
        continue;
      }
      const { sandbox, outcome } = found.journal.facts;
      if (sandbox !== undefined && !outcome) inUse.add(key);
      containers.push(this.#make(key, found.order, found.journal));
    }
    const known = [...runtimes.flatMap((runtime) => runtime.list()), ...volumes.holders()];
    for (const key of new Set(known)) if (!inUse.has(key)) this.#remove(key);
    logs.endAllBut(new Set(readdirSync(this.folder)));
    return containers;
  }

  create(order: RunOrder): Container {
    const key = keyOf(order.id);
    return this.#make(key, order, Journal.create(join(this.folder, key), order, this.#services.clock));
  }

  /** Lets go of every container, and leaves it running. */
  async close(): Promise<void> {
    const { runtimes, transfers, builds, logs } = this.#services;
    this.#closing.abort();
    for (const journal of this.#journals.values()) journal.close();
    for (const part of [...runtimes, builds, logs]) part.close();
    await Promise.all([transfers.close(), ...this.#removals.values()]);
  }

  #make(key: string, order: RunOrder, journal: Journal): Container {
    if (!journal.facts.outcome) this.#journals.set(key, journal);
    return new LiveContainer(key, order, journal, this.#services);
  }

  async #turn(key: string): Promise<void> {
    await this.#removals.get(key);
    await this.#starts.use(nextTurn);
    if (this.#closing.signal.aborted) return never();
  }

  #remove(key: string): void {
    const { runtimes, volumes, logger } = this.#services;
    const removal = this.#removing
      .use(async () => {
        // After the report has gone out.
        await nextTurn();
        for (const runtime of runtimes) await runtime.remove(key);
        volumes.release(key);
      })
      .catch((error: unknown) => logger.warn({ key }, `cannot remove a container's files: ${causeOf(error)}`))
      .finally(() => this.#removals.delete(key));
    this.#removals.set(key, removal);
  }
}
