import type { Effect } from '../../core/decision.js';
import type { Clock } from '../../platform/clock.js';
import { causeOf } from '../../platform/errors.js';
import type { Logger } from '../../platform/logger.js';
import { retry } from '../../platform/retry.js';
import type { Engine } from '../engine/engine.js';
import type { Caller } from './caller.js';

const ATTEMPTS = 3;
const PAUSES = { firstMs: 500, longestMs: 2000 };

type RepCall = Extract<Effect, { kind: 'call-rep' }>;

/** Makes the calls to each rep in order, so that a slow one holds up no other. */
export class RepCalls {
  /** By cell and then by path, which bounds them by the work that a cell has. */
  readonly #waiting = new Map<string, Map<string, RepCall>>();
  #term = new AbortController();

  constructor(private readonly parts: { caller: Caller; engine: Engine; clock: Clock; logger: Logger }) {
    parts.engine.listen({
      committed: (applied) => {
        for (const { effects } of applied)
          for (const effect of effects) if (effect.kind === 'call-rep') this.#add(effect);
      },
      interrupted: () => {
        this.#term.abort();
        this.#term = new AbortController();
        this.#waiting.clear();
      },
    });
  }

  #add(call: RepCall): void {
    const calls = this.#waiting.get(call.cellId);
    if (calls) return void calls.set(call.path, call);
    this.#waiting.set(call.cellId, new Map([[call.path, call]]));
    void this.#work(call.cellId, this.#term.signal);
  }

  async #work(cellId: string, signal: AbortSignal): Promise<void> {
    const { clock, logger } = this.parts;
    const calls = this.#waiting.get(cellId)!;
    try {
      for (const [path, call] of calls) {
        calls.delete(path);
        const status = await retry(() => this.#send(call, signal), {
          clock,
          signal,
          pauses: PAUSES,
          shouldRetry: (_error, { attempts }) => attempts < ATTEMPTS,
        });
        if (status !== 202) logger.warn({ cell: cellId, path, status }, 'a rep refused a call');
      }
    } catch (error) {
      // The other calls would fail too. Whichever still matter are made again.
      if (!signal.aborted) logger.warn({ cell: cellId, cause: causeOf(error) }, 'cannot reach a rep');
    }
    if (!signal.aborted) this.#waiting.delete(cellId);
  }

  async #send({ url, path, update }: RepCall, signal: AbortSignal): Promise<number> {
    const { caller, engine } = this.parts;
    engine.assertServing();
    const request = { method: update ? 'PUT' : 'POST', body: update, signal } as const;
    const status = await caller.call(url + path, request);
    // An older rep takes only internal routes, and at another path.
    return update && status === 404 ? caller.call(url + path.replace('/v2/', '/v1/'), request) : status;
  }
}
