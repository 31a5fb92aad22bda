import { setMaxListeners } from 'node:events';
import type { Effect } from '../../core/decision.js';
import type { Clock } from '../../platform/clock.js';
import { causeOf, codeOf } from '../../platform/errors.js';
import type { Logger } from '../../platform/logger.js';
import { retry, type Retrying } from '../../platform/retry.js';
import type { Engine } from '../engine/engine.js';
import type { Caller } from './caller.js';

const ATTEMPTS = 3;
const AT_ONCE_TO_A_REP = 8;
const PAUSES = { firstMs: 500, longestMs: 2000 };

type RepCall = Extract<Effect, { kind: 'call-rep' }>;

interface Lane {
  /** By path, which bounds them by the work that a cell has. */
  readonly calls: Map<string, RepCall>;
  workers: number;
}

/** The rep is there, and one of its containers is stuck. */
const isUnanswered = (error: unknown): boolean => codeOf(error) === 'UND_ERR_HEADERS_TIMEOUT';

function newTerm(): AbortController {
  const term = new AbortController();
  // Every call that is under way listens to it.
  setMaxListeners(0, term.signal);
  return term;
}

/** Calls each rep apart from the others, so that a slow one holds up no other. What fails is derived again. */
export class RepCalls {
  #lanes = new Map<string, Lane>();
  #term = newTerm();

  constructor(private readonly parts: { caller: Caller; engine: Engine; clock: Clock; logger: Logger }) {
    parts.engine.listen({
      committed: (applied) => {
        for (const { effects } of applied)
          for (const effect of effects) if (effect.kind === 'call-rep') this.#add(effect);
      },
      interrupted: () => {
        this.#term.abort();
        [this.#term, this.#lanes] = [newTerm(), new Map<string, Lane>()];
      },
    });
  }

  #add(call: RepCall): void {
    const lane = this.#lanes.get(call.cellId) ?? { calls: new Map<string, RepCall>(), workers: 0 };
    this.#lanes.set(call.cellId, lane);
    lane.calls.set(call.path, call);
    if (lane.workers < AT_ONCE_TO_A_REP) void this.#work(call.cellId, lane, this.#term.signal);
  }

  async #work(cellId: string, lane: Lane, signal: AbortSignal): Promise<void> {
    const { clock, logger } = this.parts;
    const shouldRetry: Retrying['shouldRetry'] = (error, { attempts }) => attempts < ATTEMPTS && !isUnanswered(error);
    const { calls } = lane;
    lane.workers++;
    for (const [path, call] of calls) {
      calls.delete(path);
      try {
        const status = await retry(() => this.#send(call, signal), { clock, signal, pauses: PAUSES, shouldRetry });
        if (status !== 202) logger.warn({ cell: cellId, path, status }, 'a rep refused a call');
      } catch (error) {
        if (signal.aborted) return;
        logger.warn({ cell: cellId, path, cause: causeOf(error) }, 'a call to a rep failed');
        if (!isUnanswered(error)) calls.clear();
      }
    }
    if (--lane.workers === 0 && !signal.aborted) this.#lanes.delete(cellId);
  }

  async #send({ url, path, update }: RepCall, signal: AbortSignal): Promise<number> {
    const { caller, engine } = this.parts;
    await engine.confirmServing();
    const request = { method: update ? 'PUT' : 'POST', body: update, signal } as const;
    const status = await caller.call(url + path, request);
    // An older rep takes only internal routes, and at another path.
    return update && status === 404 ? caller.call(url + path.replace('/v2/', '/v1/'), request) : status;
  }
}
