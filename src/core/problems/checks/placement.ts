// Instances and tasks that fit nowhere. Raw work that waits for the same thing is one problem.
import { count } from '../../../api/format.js';
import { Task_State } from '../../../model/schemas.js';
import { ownerOf } from '../../apps/process-guids.js';
import { Groups } from '../../groups.js';
import { isDelegated } from '../../placement/delegation.js';
import type { DesiredRecord, InstanceRecord, TaskRecord } from '../../state/records.js';
import type { State } from '../../state/state.js';
import { isoTime } from '../../time.js';
import type { Finding, MakeCheck } from '../check.js';
import { lrpsChangedBy, standingOf } from './lrp.js';

/** More LRPs than this with the same needs are one problem. */
const MAX_SINGLE_LRPS = 3;

const firstOf = <Item>(items: ReadonlySet<Item>): Item => items.values().next().value!;

function remedyFor(state: State, work: DesiredRecord | TaskRecord | undefined, label: string): string {
  return work && isDelegated(state, work)
    ? "Diego's auctioneer found no rep for it. `cfdot cell-states` shows what each offers and has left."
    : `\`skep why ${label}\` says what each cell lacks.`;
}

const isUnplaced = (copy: InstanceRecord | undefined): copy is InstanceRecord =>
  copy?.state === 'UNCLAIMED' && copy.placementError !== '';

function unplaced(state: State, processGuid: string, copies: ReadonlySet<InstanceRecord>, sinceNs: bigint): Finding {
  const { about, label, healthy, wanted } = standingOf(state, processGuid);
  const { index, placementError } = firstOf(copies);
  // In a drain, the original goes on until its replacement runs.
  const isMove = state.slot(processGuid, index).evacuating?.routable;
  return {
    ...about,
    ...(isMove && { severity: 'warning', degrades: about.degrades && healthy < wanted }),
    type: 'unplaced',
    message: `has no place for ${copies.size} of ${count(wanted, 'instance')}`,
    since: isoTime(sinceNs),
    cause: placementError,
    remedy: remedyFor(state, state.desired.get(processGuid), label),
  };
}

export const unplacedInstanceCheck: MakeCheck = (loaded) => {
  const [copiesOf, lrpsIn] = [new Groups<InstanceRecord>(), new Groups<string>()];
  const groupOf = new Map<string, string>();
  /** An instance's own time begins anew with each failure that an auctioneer reports. */
  const sinceOf = new Map<string, bigint>();

  function add(state: State, copy: InstanceRecord): void {
    const { processGuid } = copy;
    copiesOf.add(processGuid, copy);
    if (groupOf.has(processGuid)) return;
    const group = (ownerOf(processGuid) ? undefined : state.desired.get(processGuid)?.needs.key) ?? processGuid;
    groupOf.set(processGuid, group);
    sinceOf.set(processGuid, copy.sinceNs);
    lrpsIn.add(group, processGuid);
  }

  for (const { tally, slots } of loaded.processes.values()) {
    if (tally.UNCLAIMED > 0) for (const { ordinary } of slots.values()) if (isUnplaced(ordinary)) add(loaded, ordinary);
  }
  return {
    subjects: lrpsIn.names,
    notice(change, state, review) {
      if (change.kind === 'task') return;
      if (change.kind === 'document') return lrpsChangedBy(change).forEach(review);
      const { processGuid } = change.kind === 'slot' ? change : (change.after ?? change.before)!;
      if (change.kind === 'slot') {
        if (isUnplaced(change.before.ordinary)) copiesOf.delete(processGuid, change.before.ordinary);
        if (isUnplaced(change.after.ordinary)) add(state, change.after.ordinary);
      }
      const group = groupOf.get(processGuid);
      if (group === undefined) return;
      review(group);
      if (copiesOf.of(processGuid).size > 0) return;
      groupOf.delete(processGuid);
      sinceOf.delete(processGuid);
      lrpsIn.delete(group, processGuid);
    },
    find(state, group) {
      const guids = lrpsIn.of(group);
      const describe = (guid: string): Finding => unplaced(state, guid, copiesOf.of(guid), sinceOf.get(guid)!);
      if (guids.size <= MAX_SINGLE_LRPS) return [...guids].map(describe);
      const message = `and ${guids.size - 1} more with the same needs have instances with no place`;
      return [{ ...describe(firstOf(guids)), message, count: guids.size }];
    },
  };
};

/** Nothing unless it waits for a place. */
function groupOfTask(task: TaskRecord | undefined): string | undefined {
  if (task?.state !== Task_State.Pending || !task.rejectionReason) return undefined;
  const { app = '', name = '' } = task.policy?.owner ?? {};
  return `${app}/${name} ${task.needs.key}`;
}

export const unplacedTaskCheck: MakeCheck = (loaded) => {
  const waiting = new Groups<string>();
  for (const task of loaded.tasks.values()) {
    const group = groupOfTask(task);
    if (group !== undefined) waiting.add(group, task.taskGuid);
  }
  return {
    subjects: waiting.names,
    notice(change, _state, review) {
      if (change.kind !== 'task') return;
      const [before, after] = [groupOfTask(change.before), groupOfTask(change.after)];
      if (before !== undefined && before !== after) waiting.delete(before, change.before!.taskGuid);
      if (after !== undefined) waiting.add(after, change.after!.taskGuid);
      for (const group of [before, after]) if (group !== undefined) review(group);
    },
    find(state, group) {
      const guids = waiting.of(group);
      if (guids.size === 0) return [];
      const task = state.tasks.get(firstOf(guids))!;
      const { taskGuid, policy, createdAtNs, rejectionReason } = task;
      const { app, name } = policy?.owner ?? {};
      return [
        {
          ...(app && { app, name, key: taskGuid }),
          taskGuid,
          type: 'task-unplaced',
          severity: 'warning',
          message: `has no place to run${guids.size > 1 ? `, nor have ${count(guids.size - 1, 'more task')}` : ''}`,
          count: guids.size > 1 ? guids.size : undefined,
          since: isoTime(createdAtNs),
          cause: rejectionReason,
          remedy: remedyFor(state, task, taskGuid),
          topic: `tasks:${group}`,
          // A queue of tasks that wait their turn is in order.
          alert: 'if-it-lasts-long',
        },
      ];
    },
  };
};
