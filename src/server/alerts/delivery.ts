import { noteDelivery, outbox, waitingIn } from '../../core/alerts/outbox.js';
import { settingOf, settings } from '../../core/settings/settings.js';
import { BackOff } from '../../platform/retry.js';
import type { Applied } from '../engine/batch.js';
import type { ServerParts } from '../parts.js';
import { post } from '../../platform/webhook.js';

const PAUSES = { firstMs: 1000, longestMs: 30_000 };
/** A message that is refused this often is dropped, so that it does not hold up the others. */
const MAX_REFUSALS = 5;

/** Posts the messages of the outbox, one at a time and in order, for as long as this server is active. */
export class AlertDelivery {
  #running: AbortController | undefined;
  /** Something came while it was running, so it looks again when it has ended. */
  #isWanted = false;

  constructor(private readonly parts: Pick<ServerParts, 'engine' | 'clock' | 'logger'>) {
    parts.engine.listen({
      serving: () => this.#wake(),
      committed: (applied) => this.#committed(applied),
      interrupted: () => this.#running?.abort(),
    });
  }

  #committed(applied: readonly Applied[]): void {
    for (const { changes } of applied) {
      for (const change of changes) {
        const isNewWebhook = settings.owns(change) && change.key === 'alerts.webhook';
        if (isNewWebhook) this.#running?.abort();
        if (isNewWebhook || (outbox.owns(change) && change.after)) this.#wake();
      }
    }
  }

  #wake(): void {
    this.#isWanted = this.#running !== undefined;
    if (this.#running) return;
    const { signal } = (this.#running = new AbortController());
    void this.#deliverAll(signal)
      .catch((error: unknown) => {
        // Whatever ends a term also begins the next, which starts again from the outbox.
        if (!signal.aborted && this.parts.engine.isServing)
          this.parts.logger.error({ cause: String(error) }, 'alerts failed');
      })
      .finally(() => {
        this.#running = undefined;
        if (this.#isWanted && this.parts.engine.isServing) this.#wake();
      });
  }

  async #deliverAll(signal: AbortSignal): Promise<void> {
    const { engine, clock, logger } = this.parts;
    const backOff = new BackOff(PAUSES);
    for (let refusals = 0; ;) {
      const [webhook, next] = await engine.read(
        (state) => [settingOf(state, 'alerts.webhook'), waitingIn(state)[0]] as const,
      );
      if (webhook === undefined || !next) return;
      const [id, { body }] = next;
      const failure = await post(webhook, body, signal);
      if (failure && signal.aborted) return;
      refusals = failure?.isRefusal ? refusals + 1 : 0;
      const done = !failure || refusals >= MAX_REFUSALS ? id : undefined;
      if (failure)
        logger.warn(
          { cause: failure.cause },
          done ? 'an alert was refused, and is dropped' : 'cannot deliver an alert yet',
        );
      await engine.execute((state) => noteDelivery(state, { done, failure: failure?.cause }));
      if (done === undefined) await backOff.wait({ clock, signal });
      else {
        refusals = 0;
        backOff.reset();
      }
    }
  }
}
