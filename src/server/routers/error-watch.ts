import { TRAFFIC_REPORT_MS, type TrafficCounts } from '../../api/routing/traffic.js';
import { ownerOf } from '../../core/apps/process-guids.js';
import { accept } from '../../core/decision.js';
import { ErrorStreaks, failingRequests } from '../../core/routing/failing-requests.js';
import { healthyIn } from '../../core/routing/reach.js';
import type { CancelTimer } from '../../platform/clock.js';
import type { ServerParts } from '../parts.js';

/** Keeps `failingRequests` from the routers' reports. */
export class ErrorWatch {
  #streaks = new ErrorStreaks();
  #cancelLook: CancelTimer | undefined;

  constructor(private readonly parts: Pick<ServerParts, 'engine' | 'clock'>) {
    parts.engine.listen({
      interrupted: () => {
        this.#cancelLook?.();
        [this.#streaks, this.#cancelLook] = [new ErrorStreaks(), undefined];
      },
    });
  }

  record(counts: readonly TrafficCounts[]): void {
    const { engine, clock } = this.parts;
    for (const one of counts) {
      // The errors of a service that is down are no news, and must not outlast its return.
      if (ownerOf(one.guid) && healthyIn(engine.peek(), one.guid) > 0) this.#streaks.record(one, clock.monotonicMs());
      else this.#streaks.forget(one.guid);
    }
    this.#lookSoon();
  }

  #lookSoon(): void {
    this.#cancelLook ??= this.parts.clock.after(TRAFFIC_REPORT_MS, () => this.#look());
  }

  #look(): void {
    const { engine, clock } = this.parts;
    const failing = this.#streaks.failing(clock.monotonicMs());
    this.#cancelLook = undefined;
    if (failing.size > 0) this.#lookSoon();
    const listed = failingRequests.all(engine.peek());
    const turned = [...failing, ...listed.keys()].filter((guid) => failing.has(guid) !== listed.has(guid));
    if (turned.length > 0)
      engine.submit((state) =>
        accept(turned.map((guid) => failingRequests.put(state, guid, failing.has(guid) || undefined))),
      );
  }
}
