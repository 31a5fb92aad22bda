import { decode } from '../../src/model/messages.js';
import { OUTCOME } from '../support/world.js';

export const DISK_FULL = 'its disk is full';

const isBroken = ({ action }) => action.runAction?.args.some((arg) => arg.includes('broken'));

/** A pretended workload. Like a real one it belongs to the machine, and outlives the cell's process. */
export class Workload {
  #changed;

  constructor(machine, { id, subject, definition }) {
    const work = decode(subject.kind === 'task' ? 'TaskDefinition' : 'DesiredLRP', Buffer.from(definition, 'base64'));
    Object.assign(this, { machine, work, report: { id, subject, state: 'starting' } });
    machine.builds.checkOrder(work);
    this.later(5 + machine.simulation.chance.upTo(1500), () => {
      if (!machine.isFull) return machine.builds.obtain(this, () => this.#run());
      machine.lookAtDisk();
      this.end({ failed: true, retryable: true, reason: DISK_FULL, cellFault: DISK_FULL });
    });
  }

  get isLive() {
    return this.report.state !== 'completed';
  }

  begin(changed) {
    const { process } = this.machine;
    this.#changed = () => process.after(0, changed);
  }

  stop() {
    this.stopping = true;
    const { time, chance } = this.machine.simulation;
    time.after(chance.upTo(1000), () => this.end({ failed: true, stopped: true }));
  }

  forget() {
    this.machine.workloads.delete(this);
  }

  end(outcome) {
    this.#become({ state: 'completed', outcome: { ...OUTCOME, ...outcome } });
  }

  /** Unless it has ended or is stopping by then. */
  later(delayMs, run) {
    this.machine.simulation.time.after(delayMs, () => this.isLive && !this.stopping && run());
  }

  #run() {
    const { machine, work } = this;
    const { chance, checks, faulty } = machine.simulation;
    const { subject } = this.report;
    if (subject.kind === 'instance') {
      if (isBroken(work)) return this.end({ failed: true, reason: 'broken' });
      const ports = work.ports.map((containerPort) => ({ containerPort, hostPort: 61_000 }));
      const network = { address: machine.address, instanceAddress: machine.address, ports };
      return this.#become({ state: 'running', network, routable: true });
    }
    if (faulty && chance.percent(10)) return this.end({ failed: true, retryable: true, reason: 'no cache' });
    checks.taskStarted(subject.taskGuid);
    if (work.policy?.build) this.later(chance.upTo(5000), () => this.end(machine.builds.make(work)));
    else this.later(chance.upTo(20_000), () => this.end({ exitCode: 0 }));
  }

  #become(fields) {
    if (!this.isLive) return;
    this.report = { id: this.report.id, subject: this.report.subject, ...fields };
    this.machine.volumes.follow(this);
    this.#changed?.();
  }
}
