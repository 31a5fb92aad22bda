import type { Duplex } from 'node:stream';
import type { ExecCall } from '../../api/exec.js';
import type { Message } from '../../model/messages.js';
import type { Clock } from '../../platform/clock.js';
import { deferred, onAbort, within } from '../waiting.js';

const CALLER_WAIT_MS = 30_000;

export interface Caller {
  stream: Duplex;
  terminal: ExecCall['terminal'];
}

/** Where the command of an interactive run meets the one caller who gives it its input. */
export class Console {
  readonly #attached = deferred();
  #caller: Caller | undefined;

  constructor(readonly action: Message<'RunAction'> | undefined) {}

  /** False if it has a caller already. */
  attach(caller: Caller): boolean {
    this.#caller ??= caller;
    this.#attached.resolve();
    return this.#caller === caller;
  }

  async awaitCaller(clock: Clock, signal: AbortSignal): Promise<Caller | undefined> {
    const { promise, resolve } = this.#attached;
    await within(clock, CALLER_WAIT_MS, promise).finally(onAbort(signal, resolve));
    return this.#caller?.stream.destroyed ? undefined : this.#caller;
  }
}
