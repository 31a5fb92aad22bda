import { createHash } from 'node:crypto';
import { apps, revisionIn } from '../../src/core/apps/records.js';
import { Ca } from './ca.js';
import { Checks } from './checks.js';
import { Disk } from './disk.js';
import { FAULTS } from './faults.js';
import { Machine } from './machine.js';
import { changeRandomApp, changeSecret } from './random-app.js';
import { Router } from './router.js';
import { Server } from './server.js';
import { Chance, Time } from './time.js';
import { ACTIONS, configure, deploy, drain, moveVolumes, WEB } from './users.js';

const TROUBLE_MS = 90_000;
/** After healing: the wait after a CA's refusal, the longest clock jump and a convergence pass, with room to spare. */
const SETTLE_MS = 15 * 60_000;

/** One cluster, from a seed: it comes up, suffers, is healed, and must then settle. Every fifth seed has no faults. */
export class Simulation {
  time = new Time();
  tasksAsked = 0;
  faulty = false;

  /** `faults` names those that may happen. */
  constructor(seed, { faults = Object.keys(FAULTS), settleMs = SETTLE_MS } = {}) {
    Object.assign(this, { seed, faults, settleMs });
    this.chance = new Chance(seed);
    this.checks = new Checks(this);
    this.disk = new Disk(this.time, this.chance);
    this.server = new Server(this);
    this.machines = ['cell-a', 'cell-b', 'cell-c', 'cell-d', 'cell-e'].map(
      (id, at) => new Machine(this, id, at + 1, `zone-${at % 2}`),
    );
    this.routers = ['router-a', 'router-b'].map((id, at) => new Router(this, id, at + 11));
    this.ca = new Ca(this);
  }

  /** Resolves to `{ violation, fingerprint, tasksStarted, counts }`. */
  async run() {
    const { checks } = this;
    await this.#comeUp();
    await this.#suffer(this.seed % 5 !== 0 && this.faults.length > 0);
    await this.#heal();
    if (!(await this.#runUntil(this.settleMs + checks.certificates.extraWaitMs(), () => !checks.unsettled())))
      checks.fail(`after healing, ${checks.unsettled()}`);
    const fingerprint = createHash('sha256')
      .update(JSON.stringify([...this.disk.rows]))
      .digest('hex');
    return { violation: checks.violation, fingerprint, tasksStarted: checks.tasksStarted, counts: checks.counts };
  }

  #runUntil(limitMs, done) {
    return this.time.runFor(limitMs, () => {
      void this.checks.whileRunning();
      return this.checks.violation !== undefined || done();
    });
  }

  async #comeUp() {
    const { server, machines } = this;
    server.start();
    for (const machine of machines) machine.startCell();
    for (const router of this.routers) router.start();
    await this.time.runFor(2000);
    configure(this);
    void deploy(this, 'first');
    void changeSecret(this);
    const isLive = () => revisionIn(apps.get(server.engine.peek(), WEB.app), 'live') !== undefined;
    if (!(await this.#runUntil(60_000, isLive))) this.checks.fail('the first deploy did not finish');
  }

  async #suffer(withFaults) {
    const { time, chance, server, checks } = this;
    this.faulty = withFaults;
    checks.guardMinimum(server.engine, WEB);
    if (!withFaults) server.engine.listen({ committed: () => checks.keepsHealthyMinimum(server.engine.peek(), WEB) });
    for (let atMs = 0; atMs < TROUBLE_MS - 1000; atMs += chance.upTo(4000)) {
      time.after(atMs, () => chance.among(Object.values(ACTIONS))(this));
      // Close behind an action, so that faults meet work in flight.
      const behindMs = chance.upTo(chance.percent(50) ? 8 : 1000);
      if (withFaults && chance.percent(45)) time.after(atMs + behindMs, () => FAULTS[chance.among(this.faults)](this));
    }
    for (let atMs = 0; atMs < TROUBLE_MS - 1000; atMs += chance.upTo(12_000))
      time.after(atMs, () => changeRandomApp(this));
    for (let atMs = 0; atMs < TROUBLE_MS - 1000; atMs += chance.upTo(30_000)) time.after(atMs, () => moveVolumes(this));
    await this.#runUntil(TROUBLE_MS, () => false);
  }

  async #heal() {
    const { server, machines, disk } = this;
    this.faulty = false;
    disk.faultiness = 0;
    disk.isFull = false;
    this.ca.faultiness = 0;
    server.start();
    for (const machine of machines) {
      machine.isCut = false;
      machine.setFull(false);
      machine.startCell();
    }
    for (const router of this.routers) {
      router.isCut = false;
      router.start();
    }
    await this.#runUntil(35_000, () => false);
    for (const machine of machines) void drain(this, machine, undefined);
  }
}
