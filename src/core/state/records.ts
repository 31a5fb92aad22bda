// Records are immutable. Each keeps its encoded message, which is what lists and the store want, and beside it the few
// fields that decisions look at all the time. `message` decodes the rest afresh on every use.
import * as z from 'zod';
import { ACTUAL_LRP_STATES, type ActualLrpState } from '../../model/actual-lrps.js';
import { decode, skimmer } from '../../model/messages.js';
import type {
  ActualLRP,
  ActualLRP_Presence,
  DesiredLRP,
  Policy,
  Task,
  Task_State,
  TaskDefinition,
} from '../../model/schemas.js';
import { type Bytes, packMessage, unpackBriefly } from './bytes.js';
import { interned } from './interned.js';
import { type Needs, NEEDS_FIELDS, needsOf, reservation } from './needs.js';

const skimDesired = skimmer('DesiredLRP', ['processGuid', 'domain', 'instances', ...NEEDS_FIELDS]);
const skimInstance = skimmer('ActualLRP', [
  ...(['actualLrpKey', 'actualLrpInstanceKey', 'presence', 'state', 'since'] as const),
  ...(['crashCount', 'routable', 'placementError'] as const),
]);

export class DesiredRecord {
  readonly processGuid: string;
  readonly domain: string;
  readonly instances: number;
  readonly needs: Needs;
  readonly policy: Policy | undefined;

  static fromBytes(bytes: Bytes): DesiredRecord {
    return new DesiredRecord(skimDesired(unpackBriefly(bytes)) as DesiredLRP, bytes);
  }

  constructor(
    lrp: DesiredLRP,
    readonly bytes: Bytes = packMessage('DesiredLRP', lrp),
  ) {
    this.processGuid = interned(lrp.processGuid);
    this.domain = interned(lrp.domain);
    this.instances = lrp.instances;
    this.needs = needsOf(lrp);
    this.policy = lrp.policy;
  }

  /** How many instances it is to have. That is fewer than `instances` if an index has no cell. */
  get wanted(): number {
    return this.isPinned ? this.policy!.cells.slice(0, this.instances).filter(Boolean).length : this.instances;
  }

  /** Whether each index belongs on one cell. */
  get isPinned(): boolean {
    return Boolean(this.policy?.cells.length);
  }

  wants(index: number): boolean {
    return index < this.instances && (!this.isPinned || Boolean(this.policy!.cells[index]));
  }

  needsAt(index: number): Needs {
    const cellId = this.policy?.cells[index];
    return cellId ? { ...this.needs, cellId, key: `${this.needs.key} ${cellId}` } : this.needs;
  }

  get message(): DesiredLRP {
    return decode('DesiredLRP', unpackBriefly(this.bytes));
  }
}

export type InstanceState = ActualLrpState;

/** What skep knows of an instance beyond the BBS's record of it. */
export const instanceNotes = z.object({
  /** Kept here because the instance may outlive its desired LRP. */
  reservation: reservation.optional(),
  /** Its cell is to stop it. */
  stopping: z.literal(true).optional(),
  /** For an evacuating copy that was given a lifetime: nanoseconds since 1970, in decimal. */
  expiresAtNs: z.string().optional(),
  /** For an evacuating copy that skep itself is moving: why, which says when the move is to be called off. */
  moving: z.enum(['vacate', 'rebalance']).optional(),
  /** Why this instance took the place of an earlier one, unless that crashed. */
  cause: z.string().optional(),
});
export type InstanceNotes = Readonly<z.infer<typeof instanceNotes>>;

export class InstanceRecord {
  readonly processGuid: string;
  readonly index: number;
  readonly domain: string;
  readonly presence: ActualLRP_Presence;
  readonly state: InstanceState;
  /** Both are empty unless it is CLAIMED or RUNNING. */
  readonly instanceGuid: string;
  readonly cellId: string;
  readonly sinceNs: bigint;
  readonly crashCount: number;
  /** RUNNING and ready for traffic. */
  readonly routable: boolean;
  readonly placementError: string;

  static fromBytes(bytes: Bytes, notes: InstanceNotes | undefined): InstanceRecord {
    return new InstanceRecord(skimInstance(unpackBriefly(bytes)) as ActualLRP, notes, bytes);
  }

  constructor(
    actual: ActualLRP,
    readonly notes: InstanceNotes | undefined,
    readonly bytes: Bytes = packMessage('ActualLRP', actual),
  ) {
    const key = actual.actualLrpKey!;
    this.processGuid = interned(key.processGuid);
    this.index = key.index;
    this.domain = interned(key.domain);
    this.presence = actual.presence;
    this.state = ACTUAL_LRP_STATES.find((state) => state === actual.state)!;
    this.instanceGuid = actual.actualLrpInstanceKey?.instanceGuid ?? '';
    this.cellId = interned(actual.actualLrpInstanceKey?.cellId ?? '');
    this.sinceNs = actual.since;
    this.crashCount = actual.crashCount;
    this.routable = this.state === 'RUNNING' && actual.routable !== false;
    this.placementError = actual.placementError;
  }

  get message(): ActualLRP {
    return decode('ActualLRP', unpackBriefly(this.bytes));
  }

  get hasVolumes(): boolean {
    return this.notes?.reservation?.volumes !== undefined;
  }

  get stopping(): boolean {
    return this.notes?.stopping === true;
  }
}

/** The copies of one index of an LRP. */
export interface Slot {
  readonly ordinary?: InstanceRecord;
  /** The old copy on a cell that is being drained. */
  readonly evacuating?: InstanceRecord;
  /** The old copy on a cell that went missing. */
  readonly suspect?: InstanceRecord;
}

/** In the order of their numbers in `ActualLRP.Presence`. */
export const PRESENCES = ['ordinary', 'evacuating', 'suspect'] as const;
export type Presence = (typeof PRESENCES)[number];

export function copiesIn(slot: Slot): InstanceRecord[] {
  return [slot.ordinary, slot.evacuating, slot.suspect].filter((copy) => copy !== undefined);
}

/** The part of a task that never changes, which is worked out once. */
interface TaskBasis {
  /** The task's first field, which is nearly all of its bytes. */
  readonly bytes: Bytes;
  readonly callsBack: boolean;
  readonly needs: Needs;
  readonly policy: Policy | undefined;
}

function basisOf(taskDefinition: TaskDefinition): TaskBasis {
  const { completionCallbackUrl, policy } = taskDefinition;
  const bytes = packMessage('Task', { taskDefinition });
  return { bytes, callsBack: completionCallbackUrl !== '', needs: needsOf(taskDefinition), policy };
}

export class TaskRecord {
  readonly taskGuid: string;
  readonly domain: string;
  readonly state: Task_State;
  readonly cellId: string;
  readonly createdAtNs: bigint;
  readonly updatedAtNs: bigint;
  readonly firstCompletedAtNs: bigint;
  readonly rejectionCount: number;
  readonly rejectionReason: string;
  readonly failed: boolean;
  readonly #basis: TaskBasis;
  readonly #progress: Bytes;

  constructor(task: Task, basis = basisOf(task.taskDefinition!)) {
    this.taskGuid = task.taskGuid;
    this.domain = task.domain;
    this.state = task.state;
    this.cellId = task.cellId;
    this.createdAtNs = task.createdAt;
    this.updatedAtNs = task.updatedAt;
    this.firstCompletedAtNs = task.firstCompletedAt;
    this.rejectionCount = task.rejectionCount;
    this.rejectionReason = task.rejectionReason;
    this.failed = task.failed;
    this.#basis = basis;
    this.#progress = packMessage('Task', task.taskDefinition ? { ...task, taskDefinition: undefined } : task);
  }

  /** The same task at a later point of its life. */
  with(fields: Partial<Omit<Task, 'taskDefinition'>>): TaskRecord {
    return new TaskRecord(Object.assign(decode('Task', unpackBriefly(this.#progress)), fields), this.#basis);
  }

  get bytes(): Bytes {
    return this.#basis.bytes + this.#progress;
  }

  get callsBack(): boolean {
    return this.#basis.callsBack;
  }

  get needs(): Needs {
    return this.#basis.needs;
  }

  get policy(): Policy | undefined {
    return this.#basis.policy;
  }

  get message(): Task {
    return decode('Task', unpackBriefly(this.bytes));
  }

  /** Its name on a cell, which neither an earlier task of the same guid nor an earlier attempt had. */
  get containerId(): string {
    return `${this.taskGuid}.${this.createdAtNs}.${this.rejectionCount}`;
  }
}
