// Instances that crash, and instances and tasks that fit nowhere.
import type { Event } from '../../api/timeline.js';
import type { Obstacle } from '../../api/why.js';
import { Task_State } from '../../model/schemas.js';
import { obstaclesTo } from '../placement/explain.js';
import type { Needs } from '../state/needs.js';
import type { DesiredRecord, InstanceRecord, TaskRecord } from '../state/records.js';
import type { State } from '../state/state.js';
import { isoTime, MINUTE_NS } from '../time.js';
import { entries } from '../timeline/entries.js';
import { counted, type Finding } from './finding.js';
import { processSubject, shown, taskSubject } from './rows.js';

/** Between two crashes an instance may be running, so one counts for this long. */
const CRASH_MEMORY_MINUTES = 5;
/** Longer than the longest back-off. Crashes closer together than this are one trouble. */
const CALM_MS = 20 * 60_000;
/** Each looks at every cell. */
const MAX_EXPLANATIONS = 5;
/** More LRPs than this that wait for the same thing are one problem. */
const MAX_SINGLE_LRPS = 3;

type Explain = (needs: Needs) => Obstacle[] | undefined;

interface Waiting {
  readonly desired: DesiredRecord;
  readonly copy: InstanceRecord;
}

function explainer(state: State): Explain {
  const known = new Map<string, Obstacle[]>();
  return (needs) => {
    if (!known.has(needs.key) && known.size < MAX_EXPLANATIONS) known.set(needs.key, obstaclesTo(state, needs));
    return known.get(needs.key);
  };
}

function crashesByProcess(state: State): Map<string, Event[]> {
  const crashes = new Map<string, Event[]>();
  for (const event of entries.all(state).values()) {
    if (event.type !== 'instance-crashed' || !event.processGuid) continue;
    if (!crashes.has(event.processGuid)) crashes.set(event.processGuid, []);
    crashes.get(event.processGuid)!.push(event);
  }
  return crashes;
}

function findInstance(
  state: State,
  processGuid: string,
  matches: (copy: InstanceRecord) => boolean,
): InstanceRecord | undefined {
  for (const { ordinary } of state.process(processGuid).slots.values())
    if (ordinary && matches(ordinary)) return ordinary;
  return undefined;
}

/** The crashes since the last calm, the newest first. */
function streakOf(crashes: readonly Event[]): Event[] {
  const sorted = crashes.toSorted((a, b) => b.id - a.id);
  const calm = sorted.findIndex(
    ({ time }, at) => at > 0 && Date.parse(sorted[at - 1]!.time) - Date.parse(time) > CALM_MS,
  );
  return calm < 0 ? sorted : sorted.slice(0, calm);
}

function crashing(state: State, { processGuid, instances }: DesiredRecord, crashes: readonly Event[]): Finding {
  const { tally } = state.process(processGuid);
  const isWhole = tally.RUNNING >= instances;
  return {
    severity: tally.RUNNING === 0 ? 'critical' : 'warning',
    describe() {
      const streak = streakOf(crashes);
      const count = streak.reduce((sum, crash) => sum + (crash.count ?? 1), 0);
      const copy = findInstance(state, processGuid, (one) => one.state === 'CRASHED');
      const { cause = copy && shown(copy.message.crashReason), exitCode, lastLines } = streak[0] ?? {};
      const what = isWhole ? `crashed ${count === 1 ? 'once' : `${count} times`}` : 'is crashing';
      return {
        type: 'crashing',
        ...processSubject(processGuid),
        message: `${what}; ${tally.RUNNING} of ${instances} running`,
        since: streak.at(-1)?.time ?? (copy && isoTime(copy.sinceNs)),
        ...{ cause, exitCode, lastLines },
      };
    },
  };
}

function unplaced(state: State, desired: DesiredRecord, copy: InstanceRecord, explain: Explain): Finding {
  const { tally } = state.process(desired.processGuid);
  return {
    severity: tally.RUNNING === 0 ? 'critical' : 'warning',
    describe: () => ({
      type: 'unplaced',
      ...processSubject(desired.processGuid),
      message: `has no place for ${tally.UNCLAIMED} of ${counted(desired.instances, 'instance')}`,
      since: isoTime(copy.sinceNs),
      cause: shown(copy.placementError),
      obstacles: explain(desired.needs),
    }),
  };
}

function* waitingLrps(state: State, groups: Iterable<Waiting[]>, explain: Explain): Generator<Finding> {
  for (const group of groups) {
    const findings = group.map(({ desired, copy }) => unplaced(state, desired, copy, explain));
    const worst = findings.find(({ severity }) => severity === 'critical') ?? findings[0]!;
    if (group.length <= MAX_SINGLE_LRPS) yield* findings;
    else {
      const message = `and ${group.length - 1} more with the same needs have instances with no place`;
      yield { ...worst, describe: () => ({ ...worst.describe(), message }) };
    }
  }
}

/** Tasks that wait for the same thing are one problem. */
function* waitingTasks(state: State, explain: Explain): Generator<Finding> {
  const groups = new Map<Needs, { first: TaskRecord; count: number }>();
  for (const task of state.tasks.values()) {
    if (task.state !== Task_State.Pending || !task.rejectionReason) continue;
    const { first = task, count = 0 } = groups.get(task.needs) ?? {};
    groups.set(task.needs, { first: first.createdAtNs < task.createdAtNs ? first : task, count: count + 1 });
  }
  for (const { first, count } of groups.values()) {
    yield {
      severity: 'warning',
      describe: () => ({
        type: 'task-unplaced',
        ...taskSubject(first),
        message: `has no place to run${count > 1 ? `, nor have ${counted(count - 1, 'more task')}` : ''}`,
        since: isoTime(first.createdAtNs),
        cause: shown(first.rejectionReason),
        obstacles: explain(first.needs),
      }),
    };
  }
}

export function* workFindings(state: State, nowNs: bigint): Generator<Finding> {
  const [explain, crashes] = [explainer(state), crashesByProcess(state)];
  const waiting = new Map<Needs, Waiting[]>();
  const lately = isoTime(nowNs - BigInt(CRASH_MEMORY_MINUTES) * MINUTE_NS);
  for (const [processGuid, { tally }] of state.processes) {
    const own = crashes.get(processGuid);
    if (!own && tally.CRASHED + tally.UNCLAIMED === 0) continue;
    const desired = state.desired.get(processGuid);
    if (!desired?.instances) continue;
    if (tally.CRASHED > 0 || own?.some(({ time }) => time > lately)) yield crashing(state, desired, own ?? []);
    const copy = tally.UNCLAIMED > 0 && findInstance(state, processGuid, (one) => one.placementError !== '');
    if (!copy) continue;
    if (!waiting.has(desired.needs)) waiting.set(desired.needs, []);
    waiting.get(desired.needs)!.push({ desired, copy });
  }
  yield* waitingLrps(state, waiting.values(), explain);
  yield* waitingTasks(state, explain);
}
