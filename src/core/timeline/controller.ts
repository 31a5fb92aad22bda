import type { Event } from '../../api/timeline.js';
import { withoutUrlCredentials } from '../../api/url-secrets.js';
import type { Controller } from '../controller.js';
import { accept, type Change, type Context, type Decision } from '../decision.js';
import type { EventDraft } from '../notes.js';
import { shortened, shown } from '../shown.js';
import type { State } from '../state/state.js';
import { isoTime, MILLISECOND_NS, MINUTE_NS } from '../time.js';
import { draftOf, eventsOf } from './change-events.js';
import { entries } from './entries.js';
import { type Lane, laneOf, MAX_AGE_MS, WINDOW_NS } from './lanes.js';
import { Summariser } from './summariser.js';

function eventOf(draft: EventDraft, id: number, nowNs: bigint): Event {
  const { message, cause, lastLines } = draft;
  const texts = { message: shortened(message), cause: cause ? shown(cause) : undefined };
  return {
    id,
    time: isoTime(nowNs),
    ...draft,
    ...texts,
    lastLines: lastLines?.length ? lastLines.map(withoutUrlCredentials) : undefined,
  };
}

/** Writes the timeline. It must step after the controllers whose decisions it records, to share their commit. */
export class TimelineController implements Controller {
  /** The oldest first. */
  readonly #lanes = new Map<Lane, Event[]>();
  #lastId = 0;
  #pending: EventDraft[] = [];
  #window = new Summariser();
  #windowEndsNs: bigint | undefined;
  #sweptNs = 0n;

  constructor(state: State) {
    for (const event of [...entries.all(state).values()].sort((a, b) => a.id - b.id)) this.#file(event);
  }

  notice(change: Change, _state: State, caller?: string): void {
    for (const event of eventsOf(change, caller !== undefined)) {
      if (!this.#window.admits(event)) continue;
      const draft = draftOf(event);
      this.#pending.push({ ...draft, by: draft.by ?? caller });
    }
  }

  step(state: State, { nowNs }: Context): Decision | undefined {
    this.#turnWindow(nowNs);
    const isSweepDue = nowNs - this.#sweptNs > MINUTE_NS || nowNs < this.#sweptNs;
    if (this.#pending.length === 0 && !isSweepDue) return undefined;
    this.#sweptNs = nowNs;
    const added = this.#pending.splice(0).map((draft) => this.#file(eventOf(draft, this.#lastId + 1, nowNs)));
    const dropped = this.#trim(nowNs);
    const changes = [
      ...added.filter((event) => !dropped.delete(event)).map((event) => entries.put(state, String(event.id), event)),
      ...[...dropped].map(({ id }) => entries.put(state, String(id), undefined)),
    ];
    return changes.length > 0 ? accept(changes) : undefined;
  }

  dueAtNs(): bigint | undefined {
    return this.#window.hasLeftOut ? this.#windowEndsNs : undefined;
  }

  #turnWindow(nowNs: bigint): void {
    if (this.#window.isEmpty) return;
    const endsNs = (this.#windowEndsNs ??= nowNs + WINDOW_NS);
    // The second case is a clock that was set back.
    if (nowNs < endsNs && endsNs - nowNs <= WINDOW_NS) return;
    this.#pending.push(...this.#window.summaries());
    [this.#window, this.#windowEndsNs] = [new Summariser(), undefined];
  }

  #file(event: Event): Event {
    const lane = laneOf(event);
    if (!this.#lanes.has(lane)) this.#lanes.set(lane, []);
    this.#lanes.get(lane)!.push(event);
    this.#lastId = event.id;
    return event;
  }

  /** The newest of all stays whatever its age, so that no id is used twice. */
  #trim(nowNs: bigint): Set<Event> {
    const oldest = isoTime(nowNs - BigInt(MAX_AGE_MS) * MILLISECOND_NS);
    const dropped = new Set<Event>();
    for (const [{ kept }, events] of this.#lanes) {
      let count = Math.max(0, events.length - kept);
      while (count < events.length && events[count]!.time < oldest && events[count]!.id !== this.#lastId) count++;
      for (const event of events.splice(0, count)) dropped.add(event);
    }
    return dropped;
  }
}
