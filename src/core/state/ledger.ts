import { NOTHING_RESERVED } from './needs.js';
import type { InstanceRecord, TaskRecord } from './records.js';
import { Usage } from './usage.js';

/** What the records say that one cell holds. Placement trusts this, and never asks the cell. */
export class Ledger {
  readonly instances = new Set<InstanceRecord>();
  /** Only the running ones. */
  readonly tasks = new Set<TaskRecord>();
  readonly usage = new Usage();
  /** Instances that are claimed and not yet running. */
  starting = 0;

  countInstance(instance: InstanceRecord, sign: 1 | -1): void {
    if (sign > 0) this.instances.add(instance);
    else this.instances.delete(instance);
    if (instance.state === 'CLAIMED') this.starting += sign;
    this.usage.add(instance.notes?.reservation ?? NOTHING_RESERVED, sign);
  }

  countTask(task: TaskRecord, sign: 1 | -1): void {
    if (sign > 0) this.tasks.add(task);
    else this.tasks.delete(task);
    this.usage.add(task.needs.reservation, sign);
  }
}
