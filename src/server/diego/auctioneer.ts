import { auctionRequests } from '../../core/diego/auctions.js';
import { noteAuctioneer } from '../../core/diego/service.js';
import type { Clock } from '../../platform/clock.js';
import { causeOf } from '../../platform/errors.js';
import type { Logger } from '../../platform/logger.js';
import { BackOff } from '../../platform/retry.js';
import type { Engine } from '../engine/engine.js';
import type { Caller } from './caller.js';

const WORK_IN_A_REQUEST = 1000;
/** Past this work is dropped, and asked for again in its time. */
const MAX_WAITING = 1_000_000;
const PAUSES = { firstMs: 200, longestMs: 2000 };

/** Hands work to Diego's auctioneer, one request at a time, and tries again while that is away. */
export class Auctioneer {
  #term = { waiting: new Set<string>(), ended: new AbortController(), isSending: false };

  constructor(private readonly parts: { url: string; caller: Caller; engine: Engine; clock: Clock; logger: Logger }) {
    parts.engine.listen({
      committed: (applied) => {
        const { waiting, isSending } = this.#term;
        for (const { effects } of applied)
          for (const effect of effects)
            if (effect.kind === 'auction' && waiting.size < MAX_WAITING) waiting.add(effect.work);
        if (waiting.size > 0 && !isSending) void this.#sendAll();
      },
      interrupted: () => {
        this.#term.ended.abort();
        this.#term = { waiting: new Set(), ended: new AbortController(), isSending: false };
      },
    });
  }

  async #sendAll(): Promise<void> {
    const { engine, clock, logger, url } = this.parts;
    const term = this.#term;
    const { signal } = term.ended;
    const backOff = new BackOff(PAUSES);
    let fault: string | undefined;
    term.isSending = true;
    while (term.waiting.size > 0) {
      const keys: string[] = [];
      for (const key of term.waiting) if (keys.push(key) >= WORK_IN_A_REQUEST) break;
      for (const key of keys) term.waiting.delete(key);
      const earlier = fault;
      fault = await this.#send(keys, signal).then(
        () => undefined,
        (error: unknown) => `${url}: ${causeOf(error)}`,
      );
      if (signal.aborted) return;
      engine.submit((state) => noteAuctioneer(state, fault));
      if (fault === undefined) continue;
      if (fault !== earlier) logger.warn({ cause: fault }, 'the auctioneer takes no work; trying again');
      for (const key of keys) term.waiting.add(key);
      await backOff.wait({ clock, signal }).catch(() => {});
    }
    term.isSending = false;
  }

  async #send(keys: readonly string[], signal: AbortSignal): Promise<void> {
    const { engine, caller, url } = this.parts;
    // Tasks go last, so that a failure never repeats a request for one that was taken.
    for (const kind of ['lrps', 'tasks'] as const) {
      const body = await engine.read((state) => auctionRequests(state, keys)[kind]);
      if (body.length === 0) continue;
      const status = await caller.call(`${url}/v1/${kind}`, { method: 'POST', body, signal });
      if (status !== 202) throw new Error(`status ${status}`);
    }
  }
}
