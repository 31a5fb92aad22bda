import { statSync } from 'node:fs';
import { type ConfigData, isSameData } from '../api/nodes/config.js';
import { type CancelTimer, type Clock, every } from '../platform/clock.js';
import { messageOf } from '../platform/errors.js';
import type { Logger } from '../platform/logger.js';
import { AgentError } from './agent-error.js';

const QUIET_MS = 2000;
/** So that steady changes cannot put a push off for ever. */
const LONGEST_DELAY_MS = 10_000;
const LOOK_MS = 500;
const RETRY_MS = 5000;
/** A manager answers only when it has reconfigured every container. */
const CALL_TIMEOUT_MS = 30_000;

export interface PusherOptions {
  readonly managerSocketPath: string;
  readonly nodeName: string;
  readonly clock: Clock;
  readonly logger: Logger;
}

export interface AdjustmentOffer {
  /** The JSON text for SetAdjustment. */
  readonly text: string;
  /** Hears what the manager made of it. */
  answered(errors: Record<string, string>): void;
}

/** Differs each time that the socket is bound anew, which is how a manager's restart shows. */
function incarnationOf(socketPath: string): string | undefined {
  try {
    const file = statSync(socketPath, { bigint: true, throwIfNoEntry: false });
    return file?.isSocket() ? `${file.ino}/${file.mtimeNs}` : undefined;
  } catch {
    return undefined;
  }
}

/** Sends the latest configuration and adjustments to the resource manager, once for each change or restart. */
export class Pusher {
  readonly #stopped = new AbortController();
  readonly #stopLooking: CancelTimer;
  readonly #wanted: { config?: ConfigData; adjustments?: AdjustmentOffer } = {};
  #manager: { incarnation?: string; config?: ConfigData; adjustments?: string; retryAtMs?: number } = {};
  #quiet: { readonly sinceMs: number; readonly cancel: CancelTimer } | undefined;
  #pushing: Promise<void> | undefined;
  #configFault: string | undefined;

  constructor(private readonly options: PusherOptions) {
    this.#stopLooking = every(options.clock, LOOK_MS, () => this.#look());
  }

  /** Why the last push of the configuration failed or was rejected, if it was. */
  get configFault(): string | undefined {
    return this.#configFault;
  }

  offerConfig(config: ConfigData): void {
    if (this.#wanted.config && isSameData(this.#wanted.config, config)) return;
    this.#wanted.config = config;
    this.#awaitQuiet();
  }

  offerAdjustments(offer: AdjustmentOffer): void {
    if (this.#wanted.adjustments?.text === offer.text) return;
    this.#wanted.adjustments = offer;
    this.#awaitQuiet();
  }

  async stop(): Promise<void> {
    this.#stopped.abort();
    this.#stopLooking();
    this.#quiet?.cancel();
    await this.#pushing;
  }

  #awaitQuiet(): void {
    if (this.#stopped.signal.aborted) return;
    const { clock } = this.options;
    const sinceMs = this.#quiet?.sinceMs ?? clock.monotonicMs();
    this.#quiet?.cancel();
    const cancel = clock.after(Math.min(QUIET_MS, sinceMs + LONGEST_DELAY_MS - clock.monotonicMs()), () => {
      this.#quiet = this.#manager.retryAtMs = undefined;
      this.#look();
    });
    this.#quiet = { sinceMs, cancel };
  }

  #look(): void {
    if (this.#quiet || this.#pushing) return;
    const { managerSocketPath, clock, logger } = this.options;
    const incarnation = incarnationOf(managerSocketPath);
    if (incarnation !== this.#manager.incarnation) this.#manager = { incarnation };
    const { retryAtMs } = this.#manager;
    if (!incarnation || clock.monotonicMs() < (retryAtMs ?? -Infinity)) return;
    this.#pushing = this.#push()
      .catch((error: unknown) => {
        if (this.#stopped.signal.aborted) return;
        if (retryAtMs === undefined)
          logger.warn({ cause: messageOf(error) }, 'cannot push to the resource manager yet');
        this.#manager.retryAtMs = clock.monotonicMs() + RETRY_MS;
      })
      .finally(() => (this.#pushing = undefined));
  }

  /** A failure of one must not keep the other from being tried. */
  async #push(): Promise<void> {
    const { config, adjustments } = this.#wanted;
    const sent = this.#manager;
    try {
      if (config && !(sent.config && isSameData(sent.config, config))) await this.#pushConfig(config);
    } finally {
      if (adjustments && adjustments.text !== sent.adjustments) await this.#pushAdjustments(adjustments);
    }
  }

  async #pushConfig(config: ConfigData): Promise<void> {
    const { managerSocketPath, nodeName, logger } = this.options;
    const { setConfig } = await import('./grpc/manager-calls.js');
    const limits = { timeoutMs: CALL_TIMEOUT_MS, signal: this.#stopped.signal };
    // If the call fails, there is no telling what the manager holds.
    this.#manager.config = undefined;
    const objection = await setConfig(managerSocketPath, nodeName, config, limits).catch((error: unknown) => {
      this.#configFault = `the configuration could not be pushed: ${messageOf(error)}`;
      throw error;
    });
    this.#manager.config = config;
    this.#configFault = objection ? `the resource manager rejected the configuration: ${objection}` : undefined;
    if (objection) logger.error({ cause: objection }, 'the resource manager rejected the configuration');
    else logger.info({}, 'pushed the configuration to the resource manager');
  }

  async #pushAdjustments(offer: AdjustmentOffer): Promise<void> {
    const { managerSocketPath, nodeName, logger } = this.options;
    const { setAdjustment } = await import('./grpc/manager-calls.js');
    const limits = { timeoutMs: CALL_TIMEOUT_MS, signal: this.#stopped.signal };
    this.#manager.adjustments = undefined;
    const errors = await setAdjustment(managerSocketPath, nodeName, offer.text, limits).catch((error: unknown) => {
      // A manager that cannot read them, or knows no adjustments at all, would only say so again.
      if (error instanceof AgentError && error.kind !== 'unreachable') return { request: error.message };
      throw error;
    });
    this.#manager.adjustments = offer.text;
    const hasErrors = Object.keys(errors).length > 0;
    if (hasErrors && offer.text !== '{}') logger.error({ errors }, 'the resource manager rejected adjustments');
    offer.answered(errors);
  }
}
