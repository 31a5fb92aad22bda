// Orders follow from the records, whoever changed them: what comes to name a cell is run there, and what is marked as
// stopping or no longer names it is stopped. An order to run is the one place where an app's late values and
// the digests of its image and its build are put in.
import type { ToCell } from '../../api/link.js';
import { PLACEHOLDER_START } from '../../manifest/late-values.js';
import { encode } from '../../model/messages.js';
import { Task_State } from '../../model/schemas.js';
import { withResult } from '../apps/builds/results.js';
import { withImage } from '../apps/images/root-fs.js';
import { revisionKey } from '../apps/records.js';
import { withLateValues } from '../apps/values/fill-in.js';
import { links } from '../cells/cells.js';
import type { Change, Effect, SlotChange, TaskChange } from '../decision.js';
import { copyHeldBy } from '../lrps/transitions.js';
import { unpack } from '../state/bytes.js';
import { copiesIn, type InstanceRecord, type TaskRecord } from '../state/records.js';
import type { State } from '../state/state.js';

export function order(cellId: string, what: ToCell): Effect {
  return { kind: 'order', cellId, order: what };
}

/** Nothing if its LRP is no longer desired. */
export function runInstanceOrder(state: State, copy: InstanceRecord): Effect[] {
  const { processGuid, index, domain } = copy;
  const desired = state.desired.get(processGuid);
  if (!desired) return [];
  const subject = { kind: 'instance', processGuid, index, domain } as const;
  const owner = desired.bytes.includes(PLACEHOLDER_START) ? desired.policy?.owner : undefined;
  const filled = owner && withLateValues(state, revisionKey(owner.app, owner.revision), desired.message);
  const imaged = desired.needs.scheme === 'docker' ? withImage(state, filled ?? desired.message) : filled;
  const changed = desired.policy?.built ? withResult(state, imaged ?? desired.message) : imaged;
  const definition = (changed ? Buffer.from(encode('DesiredLRP', changed)) : unpack(desired.bytes)).toString('base64');
  return [order(copy.cellId, { kind: 'run', id: copy.instanceGuid, subject, definition })];
}

export function runTaskOrder(state: State, task: TaskRecord): Effect {
  const stored = task.message.taskDefinition!;
  const hasLateValues = task.policy?.owner !== undefined && task.bytes.includes(PLACEHOLDER_START);
  const filled = hasLateValues ? withLateValues(state, task.taskGuid, stored) : stored;
  const definition = Buffer.from(encode('TaskDefinition', withResult(state, withImage(state, filled)))).toString(
    'base64',
  );
  const subject = { kind: 'task', taskGuid: task.taskGuid } as const;
  return order(task.cellId, { kind: 'run', id: task.containerId, subject, definition });
}

function slotOrders(state: State, { before, after }: SlotChange): Effect[] {
  const isLinked = ({ cellId }: InstanceRecord): boolean => links.get(state, cellId) === true;
  const stops = copiesIn(before).filter(
    (copy) => isLinked(copy) && !copy.stopping && (copyHeldBy(after, copy)?.stopping ?? true),
  );
  const runs = copiesIn(after).filter(
    (copy) => copy.state === 'CLAIMED' && isLinked(copy) && !copyHeldBy(before, copy),
  );
  return [
    ...stops.map((copy) => order(copy.cellId, { kind: 'stop', id: copy.instanceGuid })),
    ...runs.flatMap((copy) => runInstanceOrder(state, copy)),
  ];
}

function taskOrders(state: State, { before, after, outcome }: TaskChange): Effect[] {
  const runsOnLinkedCell = (task: TaskRecord | undefined): task is TaskRecord =>
    task?.state === Task_State.Running && links.get(state, task.cellId) === true;
  if (before?.state === after?.state || outcome) return [];
  if (runsOnLinkedCell(after)) return [runTaskOrder(state, after)];
  return runsOnLinkedCell(before) ? [order(before.cellId, { kind: 'stop', id: before.containerId })] : [];
}

/** Asked once the change's whole decision is applied. A cell without a link gets what it missed when it says hello. */
export function ordersFor(state: State, change: Change): Effect[] {
  if (links.all(state).size === 0) return [];
  if (change.kind === 'slot') return change.crash?.outcome ? [] : slotOrders(state, change);
  return change.kind === 'task' ? taskOrders(state, change) : [];
}
