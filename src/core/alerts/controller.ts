import * as z from 'zod';
import { type AlertedProblem, alertedProblem, messageOf } from '../../api/alert-messages.js';
import type { Controller } from '../controller.js';
import { accept, type Change, type Context, type Decision } from '../decision.js';
import { type OpenProblem, openProblems, worstFirst } from '../open-problems.js';
import { settingOf, settings } from '../settings/settings.js';
import type { State } from '../state/state.js';
import { Table } from '../state/table.js';
import { hasWaited, HOUR_NS, isoTime, nsOf, SECOND_NS } from '../time.js';
import { WorkQueue } from '../work-queue.js';
import { Episode, LASTING_NS, LONGEST_CALM_NS } from './episode.js';
import { inGroups } from './messages.js';
import { deliveryFailures, enqueue, outbox } from './outbox.js';

/** A message that is due also reports the other problems that have been open, or resolved, for this long. */
const SETTLED_NS = 3n * SECOND_NS;
/** A job that keeps failing gets another alert after this long. */
const REMINDER_NS = HOUR_NS;
const ROUND = 'all';

const postedAlert = z.object({ problem: alertedProblem, postedAt: z.string() });
type PostedAlert = Readonly<z.infer<typeof postedAlert>>;

/** By topic: what has been posted as open, and not yet as resolved. */
const postedAlerts = new Table<PostedAlert>('alert', postedAlert);

const problemsOfTopic = openProblems.index(({ topic, alert }) => (alert === 'never' ? undefined : topic));
const URGENCY = ['at-once', 'if-it-lasts', 'if-it-lasts-long'];

function toTellOf(state: State, topic: string): OpenProblem | undefined {
  return [...problemsOfTopic(state, topic).values()].sort(
    (a, b) => URGENCY.indexOf(a.alert) - URGENCY.indexOf(b.alert) || worstFirst(a.problem, b.problem),
  )[0];
}

/** How long until there is something to post about a topic, if things stay as they are. */
function waitOf(episode: Episode, posted: PostedAlert | undefined, nowNs: bigint): bigint | undefined {
  const { open } = episode;
  if (!open || !posted) return (open ?? posted) ? episode.waitNs(nowNs) : undefined;
  if (open.alert === 'at-once') {
    const isAgain =
      open.problem.taskGuid !== posted.problem.taskGuid && hasWaited(nsOf(posted.postedAt), REMINDER_NS, nowNs);
    return open.problem.id !== posted.problem.id || isAgain ? 0n : undefined;
  }
  // A disconnected machine soon counts as lost, and that needs no second alert.
  const canWorsen = posted.problem.severity === 'warning' && !open.topic.startsWith('link:');
  return canWorsen ? episode.waitAsCriticalNs(nowNs) : undefined;
}

/** Turns the list of problems into messages in the outbox, in the same commit as the record that they were sent. */
export class AlertController implements Controller {
  readonly queue = new WorkQueue('alerts');
  readonly #episodes = new Map<string, Episode>();
  readonly #changed = new Set<string>();
  /** Never later than the first message is due. */
  #roundAtNs: bigint | undefined;
  #isOn = false;

  constructor(state: State) {
    this.#switch(state);
  }

  notice(change: Change, state: State): void {
    if (settings.owns(change)) this.#switch(state);
    if (!this.#isOn || !openProblems.owns(change)) return;
    for (const open of [change.before, change.after]) if (open) this.#changed.add(open.topic);
  }

  step(state: State, context: Context): Decision | undefined {
    const { nowNs } = context;
    for (const topic of this.#changed) {
      this.#changed.delete(topic);
      const episode = this.#episodes.get(topic) ?? new Episode(nowNs);
      this.#episodes.set(topic, episode);
      episode.see(toTellOf(state, topic), nowNs);
      this.#roundIn(waitOf(episode, postedAlerts.get(state, topic), nowNs) ?? LONGEST_CALM_NS, nowNs);
    }
    return this.queue.decideNext(context, () => {
      const changes = this.#isOn ? this.#round(state, context) : dropAll(state);
      return changes.length > 0 ? accept(changes) : undefined;
    });
  }

  #switch(state: State): void {
    this.#isOn = settingOf(state, 'alerts.webhook') !== undefined;
    this.queue.add(ROUND);
    if (!this.#isOn) return this.#episodes.clear();
    for (const { topic } of openProblems.all(state).values()) this.#changed.add(topic);
    for (const topic of postedAlerts.all(state).keys()) this.#changed.add(topic);
  }

  #roundIn(waitNs: bigint, nowNs: bigint): void {
    if (this.#roundAtNs !== undefined && this.#roundAtNs <= nowNs + waitNs) return;
    this.#roundAtNs = nowNs + waitNs;
    this.queue.wakeAt(ROUND, this.#roundAtNs);
  }

  #round(state: State, context: Context): Change[] {
    const { nowNs } = context;
    this.#roundAtNs = undefined;
    const news: { topic: string; episode: Episode; waitNs: bigint }[] = [];
    for (const [topic, episode] of this.#episodes) {
      const waitNs = waitOf(episode, postedAlerts.get(state, topic), nowNs);
      if (waitNs !== undefined) news.push({ topic, episode, waitNs });
      else if (!episode.open && episode.sinceTurnNs(nowNs) >= LONGEST_CALM_NS) this.#episodes.delete(topic);
      this.#roundIn(waitNs !== undefined && waitNs > 0n ? waitNs : LONGEST_CALM_NS, nowNs);
    }

    const changes: Change[] = [];
    const messages = (['open', 'resolved'] as const).flatMap((wanted) => {
      const alike = news.filter(({ episode }) => (episode.open ? 'open' : 'resolved') === wanted);
      // An `at-once` alert brings no other problem forward, since those may yet end by themselves.
      const takesAlong = alike.some(({ episode, waitNs }) => waitNs <= 0n && episode.open?.alert !== 'at-once');
      const due = alike.filter(({ waitNs }) => waitNs <= (takesAlong ? LASTING_NS - SETTLED_NS : 0n));
      const problems = due.map(({ topic, episode: { open } }): AlertedProblem => {
        const posted = open && { problem: alertedProblem.parse(open.problem), postedAt: isoTime(nowNs) };
        const change = postedAlerts.put(state, topic, posted);
        changes.push(change);
        return (change.after ?? change.before)!.problem;
      });
      return inGroups(problems).map((group) => messageOf(wanted, group, context.newGuid()));
    });
    return messages.length > 0 ? [...changes, ...enqueue(state, messages)] : [];
  }
}

function dropAll(state: State): Change[] {
  return [postedAlerts, outbox, deliveryFailures].flatMap((table) =>
    [...table.all(state).keys()].map((key) => table.put(state, key, undefined)),
  );
}
