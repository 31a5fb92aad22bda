import { NOTHING_RESERVED, type Reservation } from './needs.js';
import type { InstanceRecord, TaskRecord } from './records.js';

/** What the records say that one cell holds. Placement trusts this, and never asks the cell. */
export class Ledger {
  readonly instances = new Set<InstanceRecord>();
  /** Only the running ones. */
  readonly tasks = new Set<TaskRecord>();
  memoryMb = 0;
  diskMb = 0;
  /** Instances that are claimed and not yet running. */
  starting = 0;

  get containers(): number {
    return this.instances.size + this.tasks.size;
  }

  countInstance(instance: InstanceRecord, sign: 1 | -1): void {
    if (sign > 0) this.instances.add(instance);
    else this.instances.delete(instance);
    if (instance.state === 'CLAIMED') this.starting += sign;
    this.#reserve(instance.notes?.reservation ?? NOTHING_RESERVED, sign);
  }

  countTask(task: TaskRecord, sign: 1 | -1): void {
    if (sign > 0) this.tasks.add(task);
    else this.tasks.delete(task);
    this.#reserve(task.needs.reservation, sign);
  }

  #reserve({ memoryMb, diskMb }: Reservation, sign: 1 | -1): void {
    this.memoryMb += sign * memoryMb;
    this.diskMb += sign * diskMb;
  }
}
