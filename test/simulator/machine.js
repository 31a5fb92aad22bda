import { CELL_FEATURES } from '../../src/api/features.js';
import { Reconciler } from '../../src/cell/reconciler.js';
import { aCell } from '../support/world.js';
import { CellBuilds } from './builds.js';
import { keepLinked } from './network.js';
import { CellNetwork } from './private-network.js';
import { Process } from './time.js';
import { VolumeDisk } from './volume-disk.js';
import { DISK_FULL, Workload } from './workload.js';

/** A machine with a cell on it: the real reconciler and link, over pretended workloads. */
export class Machine {
  workloads = new Set();
  isCut = false;
  isFull = false;
  #condition;
  #folders = 0;
  #mark;

  constructor(simulation, id, number, zone = '') {
    const [address, capacity] = [`192.0.2.${number}`, { memoryMb: 1000, containers: 12 }];
    Object.assign(this, { simulation, id, zone, address, capacity });
    this.#newFolder();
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
        address: this.address,
        schemes: ['docker'],
        features: CELL_FEATURES,
        network: this.network.description,
      }),
      clock: process.clock,
      adopted: [...this.workloads],
      create: (order) => this.#create(order),
      mark: { read: () => this.#mark, write: (mark) => this.isFull || (this.#mark = mark) },
      condition,
      volumes: this.volumes.newAgent(process),
    });
    this.#dial(reconciler);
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
    this.socket?.terminate();
  }

  /** Ends the cell and its workloads. With `wiped`, the data folder and its start marks are lost too. */
  powerOff({ wiped }) {
    this.process.kill();
    for (const workload of this.workloads) workload.end({ failed: true, reason: 'the machine restarted' });
    if (!wiped) return;
    this.workloads.clear();
    this.#newFolder();
  }

  #newFolder() {
    this.#folders++;
    this.#mark = undefined;
    this.volumes = new VolumeDisk(this);
    this.builds = new CellBuilds(this);
    this.network = new CellNetwork(this);
  }

  #create(order) {
    const workload = new Workload(this, order);
    this.workloads.add(workload);
    return workload;
  }

  #dial(reconciler) {
    const { simulation, network } = this;
    let link;
    keepLinked(this, 'cell', {
      linked: (opened) => ((link = opened), reconciler.linked((message) => opened.send(message))),
      message: (order) => {
        if (order.kind === 'network') return network.receive(order, link);
        if (order.kind === 'stop') simulation.checks.stops.received(this, order.id);
        if (order.kind !== 'welcome' && order.kind !== 'refused') reconciler.obey(order);
      },
      stream: (request, stream) => (request.kind === 'blob' ? this.builds : this.volumes).serve(request, stream),
      closed: () => reconciler.unlinked(),
    });
  }
}
