import { CELL_FEATURES } from '../../src/api/features.js';
import { Reconciler } from '../../src/cell/reconciler.js';
import { decode } from '../../src/model/messages.js';
import { linkOver } from '../../src/platform/link/link.js';
import { aCell, NETWORK, OUTCOME } from '../support/world.js';
import { connect } from './network.js';
import { Process } from './time.js';

export const DISK_FULL = 'its disk is full';

/** A pretended workload. Like a real one it belongs to the machine, and outlives the cell's process. */
class Workload {
  #changed;

  constructor(machine, { id, subject, definition }) {
    const work = decode(subject.kind === 'task' ? 'TaskDefinition' : 'DesiredLRP', Buffer.from(definition, 'base64'));
    Object.assign(this, { machine, work, report: { id, subject, state: 'starting' } });
    const { chance, checks } = machine.simulation;
    const isBroken = JSON.stringify(work.action, (_, value) => (typeof value === 'bigint' ? 0 : value)).includes(
      'broken',
    );
    this.#later(5 + chance.upTo(1500), () => {
      if (machine.isFull) {
        machine.lookAtDisk();
        return this.end({ failed: true, retryable: true, reason: DISK_FULL, cellFault: DISK_FULL });
      }
      if (subject.kind === 'instance')
        return isBroken
          ? this.end({ failed: true, reason: 'broken' })
          : this.#become({ state: 'running', network: NETWORK, routable: true });
      if (machine.simulation.faulty && chance.percent(10))
        return this.end({ failed: true, retryable: true, reason: 'no cache' });
      checks.taskStarted(subject.taskGuid);
      this.#later(chance.upTo(20_000), () => this.end({ exitCode: 0 }));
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

  #later(delayMs, run) {
    this.machine.simulation.time.after(delayMs, () => this.isLive && !this.stopping && run());
  }

  #become(fields) {
    if (!this.isLive) return;
    this.report = { id: this.report.id, subject: this.report.subject, ...fields };
    this.machine.volumes?.follow(this);
    this.#changed?.();
  }
}

/** A machine with a cell on it: the real reconciler and link, over pretended workloads. */
export class Machine {
  workloads = new Set();
  isCut = false;
  isFull = false;
  /** Without these pretended volumes, its cell is one that cannot move any. */
  volumes;
  #condition;
  #folders = 0;
  #mark;
  #socket;

  constructor(simulation, id, zone) {
    Object.assign(this, { simulation, id, zone, capacity: { memoryMb: 1000, containers: 12 } });
  }

  get live() {
    return [...this.workloads].filter(({ isLive }) => isLive);
  }

  get folderId() {
    return `${this.id}-${this.#folders}`;
  }

  startCell() {
    if (this.process?.alive) return;
    const process = (this.process = new Process(this.simulation.time));
    const condition = (this.#condition = {
      current: { fault: this.isFull ? DISK_FULL : undefined },
      watch: (changed) => (condition.changed = () => process.after(0, changed)),
    });
    const reconciler = new Reconciler({
      cell: aCell(this.id, {
        zone: this.zone,
        capacity: this.capacity,
        folderId: this.folderId,
        features: this.volumes && CELL_FEATURES,
      }),
      clock: process.clock,
      adopted: [...this.workloads],
      create: (order) => this.#create(order),
      mark: { read: () => this.#mark, write: (mark) => this.isFull || (this.#mark = mark) },
      condition,
      volumes: this.volumes?.newAgent(process),
    });
    this.#dial(process, reconciler);
  }

  /** The cell notices within a second. If a little room is left, it does only when it cannot create something. */
  setFull(isFull) {
    const { time, chance } = this.simulation;
    this.isFull = isFull;
    if (!isFull || chance.percent(30)) time.after(chance.upTo(1000), () => this.lookAtDisk());
  }

  lookAtDisk() {
    const fault = this.isFull ? DISK_FULL : undefined;
    if (fault === this.#condition.current.fault) return;
    this.#condition.current = { fault };
    this.#condition.changed();
  }

  killCell() {
    this.process.kill();
    this.#socket?.terminate();
  }

  /** Ends the cell and its workloads. With `wiped`, the data folder and its start marks are lost too. */
  powerOff({ wiped }) {
    this.process.kill();
    for (const workload of this.workloads) workload.end({ failed: true, reason: 'the machine restarted' });
    if (!wiped) return;
    this.workloads.clear();
    this.#folders++;
    this.#mark = undefined;
  }

  #create(order) {
    const workload = new Workload(this, order);
    this.workloads.add(workload);
    return workload;
  }

  #dial(process, reconciler) {
    const { simulation } = this;
    const { time, chance, server } = simulation;
    const again = () => process.after(50 + chance.upTo(950), () => this.#dial(process, reconciler));
    if (this.isCut || !server.isServing) return again();
    const conditions = { time, chance, isCut: () => this.isCut, lateness: () => (simulation.faulty ? 2 : 0) };
    const [near, far] = connect([process, server.process], conditions);
    this.#socket = near;
    const handlers = {
      message: (order) => order.kind === 'welcome' || order.kind === 'refused' || reconciler.obey(order),
      stream: (request, stream) => this.volumes.serve(request, stream),
      closed: () => (reconciler.unlinked(), again()),
    };
    const link = linkOver(near, handlers, { clock: process.clock, silentHeartbeats: 3 });
    server.accept(far);
    reconciler.linked((message) => link.send(message));
  }
}
