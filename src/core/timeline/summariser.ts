import type { EventDraft } from '../notes.js';
import { draftOf, type LazyEvent } from './change-events.js';
import { type Lane, laneOfWork, PER_SOURCE } from './lanes.js';

/** Where the second word of the type does not say it. */
const WHAT_HAPPENED: Record<string, string> = {
  'instance-unplaced': 'could not be placed',
  'task-desired': 'asked to run',
  'task-unplaced': 'could not be placed',
};

interface Tally {
  admitted: number;
  leftOut: number;
  last: LazyEvent;
  /** It counts those of many sources, once the lane had no room for more. */
  readonly mixed: boolean;
}

function summaryOf({ leftOut: count, last, mixed }: Tally): EventDraft {
  if (count === 1) return draftOf(last);
  const { type, level, app, name, revision, processGuid, cause, exitCode, lastLines } = draftOf(last);
  const [subject, verb] = type.split('-');
  const noun = subject === 'lrp' ? 'LRP' : subject;
  const isOneLrp = subject === 'lrp' && !mixed;
  const message = isOneLrp ? `${verb} ${count} more times` : `${count} more ${noun}s ${WHAT_HAPPENED[type] ?? verb}`;
  const source = mixed ? {} : { app, name, revision, processGuid };
  return { type, level, message, count, ...source, cause, exitCode, lastLines };
}

/** One window's choice of which drafts become events. The others are counted. */
export class Summariser {
  hasLeftOut = false;
  readonly #tallies = new Map<string, Tally>();
  readonly #spent = new Map<Lane, number>();

  get isEmpty(): boolean {
    return this.#tallies.size === 0;
  }

  admits(event: LazyEvent): boolean {
    const { type, level, source } = event;
    if (!source) return true;
    const lane = laneOfWork(level, source.ofApp);
    const spent = this.#spent.get(lane) ?? 0;
    const hasRoom = spent < lane.perWindow;
    const key = `${type} ${source.key}`;
    const tally = this.#tallies.get(key) ?? this.#tallyFor(hasRoom ? key : type, event, !hasRoom);
    if (hasRoom && tally.admitted < PER_SOURCE) {
      tally.admitted++;
      this.#spent.set(lane, spent + 1);
      return true;
    }
    tally.leftOut++;
    tally.last = event;
    this.hasLeftOut = true;
    return false;
  }

  summaries(): EventDraft[] {
    return [...this.#tallies.values()].filter(({ leftOut }) => leftOut > 0).map(summaryOf);
  }

  #tallyFor(key: string, last: LazyEvent, mixed: boolean): Tally {
    let tally = this.#tallies.get(key);
    if (!tally) this.#tallies.set(key, (tally = { admitted: 0, leftOut: 0, last, mixed }));
    return tally;
  }
}
