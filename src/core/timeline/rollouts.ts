// A deploy and the starts and stops that it caused, as one event.
import type { Event, ListedEvent } from '../../api/timeline.js';

/** The old instances stop after the new revision is live, and a summary comes later still. */
const AFTERMATH_MS = 60_000;

interface Rollout {
  /** The `deploy-started` first. */
  readonly steps: Event[];
  end?: Event;
}

const isStep = ({ type, level }: Event): boolean => level === 'routine' && /^(instance|lrp)-/.test(type);

/** Takes and gives the oldest first. The steps are by the id of the event that stands for them. */
export function foldRollouts(events: readonly Event[]): { events: ListedEvent[]; steps: Map<number, Event[]> } {
  const [latest, byRevision] = [new Map<string, Rollout>(), new Map<string, Rollout>()];
  const [rollouts, others]: [Rollout[], ListedEvent[]] = [[], []];
  for (const event of events) {
    const { app = '', type, revision, time } = event;
    const [key, current] = [`${app} ${revision}`, latest.get(app)];
    if (type === 'deploy-started') {
      const rollout = { steps: [event] };
      rollouts.push(rollout);
      latest.set(app, rollout);
      byRevision.set(key, rollout);
    } else if (type.startsWith('deploy-') && byRevision.has(key)) {
      byRevision.get(key)!.end = event;
      byRevision.delete(key);
    } else if (app === '' || !isStep(event)) {
      if (current?.end && event.level !== 'routine') latest.delete(app);
      others.push(event);
    } else if (current && (!current.end || Date.parse(time) - Date.parse(current.end.time) < AFTERMATH_MS)) {
      current.steps.push(event);
    } else if (!type.startsWith('lrp-')) {
      // What happens to an app's LRP outside a deploy is a scaling or a removal, which has its own event.
      others.push(event);
    }
  }
  const steps = new Map<number, Event[]>();
  for (const { steps: own, end } of rollouts) {
    const { cause, by } = own[0]!;
    const head = end ? { ...end, cause: end.cause ?? cause, by: by ?? end.by } : own[0]!;
    others.push({ ...head, steps: own.length });
    steps.set(head.id, own);
  }
  return { events: others.sort((a, b) => a.id - b.id), steps };
}
