import type { FromRouter, ToRouter } from '../../api/routing/link.js';
import type { Change } from '../../core/decision.js';
import { RouterFeed } from '../../core/links/router-feed.js';
import type { CancelTimer, Clock } from '../../platform/clock.js';
import { messageOf } from '../../platform/errors.js';
import type { Link } from '../../platform/link/link.js';
import type { Engine } from '../engine/engine.js';

const CONFIRM_WITHIN_MS = 30_000;

/** Keeps the table of one linked router up to date. */
export class RouterSession {
  readonly feed: RouterFeed;
  #cancelDeadline: CancelTimer | undefined;
  #ended = false;

  constructor(
    readonly name: string,
    readonly link: Link<ToRouter>,
    private readonly parts: { engine: Engine; clock: Clock },
  ) {
    this.feed = new RouterFeed(parts.engine.peek());
    this.#sendUpdate();
  }

  committed(changes: readonly Change[]): void {
    for (const change of changes) this.feed.notice(change);
    this.#sendUpdate();
  }

  applied({ serial, busy }: Extract<FromRouter, { kind: 'applied' }>): void {
    this.feed.applied(serial, busy);
    this.#cancelDeadline?.();
    this.#sendUpdate();
  }

  end(): void {
    this.#ended = true;
    this.#cancelDeadline?.();
  }

  #sendUpdate(): void {
    if (this.#ended || !this.feed.hasUpdate) return;
    const { engine, clock } = this.parts;
    this.#cancelDeadline = clock.after(CONFIRM_WITHIN_MS, () => this.link.close('the router confirms no update'));
    engine
      .read((state) => this.feed.nextUpdate(state))
      .then((update) => this.link.send({ ...update, reports: true }))
      .catch((error: unknown) => this.link.close(messageOf(error)));
  }
}
