import { Plan } from '../../src/cell/network/plan.js';

/** A cell's part of the private network. Its plan stands for the kernel's rules, and so outlives the cell's process. */
export class CellNetwork {
  plan = new Plan();
  #lastAppliedMs = 0;

  constructor(machine) {
    this.machine = machine;
    const wireguard = { publicKey: `${machine.folderId.replaceAll('-', '').padEnd(43, 'A')}=`, port: 8889 };
    this.description = { wireguard, hostPorts: [[61_000, 61_999]], networks: [] };
  }

  /** Updates take effect in order, each a while after it has come. */
  receive({ serial, whole, entries }, link) {
    const { machine } = this;
    const { time, chance, checks, faulty } = machine.simulation;
    const delayMs = chance.upTo(faulty && chance.percent(5) ? 2000 : 50);
    this.#lastAppliedMs = Math.max(this.#lastAppliedMs, time.nowMs + delayMs);
    machine.process.after(this.#lastAppliedMs - time.nowMs, () => {
      this.plan.apply(entries, whole);
      checks.count('network update applied');
      if (whole) checks.stops.isBack(machine);
      link.send({ kind: 'network-applied', serial });
    });
  }
}
