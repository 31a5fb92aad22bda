import { isDeepStrictEqual } from 'node:util';
import { timetables } from '../../src/core/apps/jobs/schedules.js';
import { apps, revisionIn, runs } from '../../src/core/apps/records.js';
import { cells } from '../../src/core/cells/cells.js';
import { isHeld } from '../../src/core/hold/hold.js';
import { volumeHomes } from '../../src/core/placement/volumes.js';
import { copiesIn } from '../../src/core/state/records.js';
import { Task_State } from '../../src/model/schemas.js';
import { UnavailableError } from '../../src/server/engine/commit-loop.js';
import { listOf, Replica } from '../support/replica.js';
import { BuildChecks } from './build-checks.js';
import { CertificateChecks } from './certificate-checks.js';
import { DeployChecks } from './deploys.js';
import { FullDiskChecks } from './full-disks.js';
import { NetworkChecks } from './network-checks.js';
import { ServingChecks } from './serving.js';
import { StopChecks } from './stop-checks.js';
import { VolumeChecks } from './volume-checks.js';

const EXPECTED_ERRORS = /^not serving until/;

const copiesOf = (state, processGuid) => [...state.process(processGuid).slots.values()].flatMap(copiesIn);
const sortedText = (entries) => JSON.stringify([...entries].sort());

/** A revision with no instances goes live whatever it is, and can then be scaled up. A volume cannot leave a full cell. */
const isHopeless = ({ action, memoryMb, policy }, copies) =>
  action.runAction?.args.includes('broken') ||
  memoryMb > 1000 ||
  (policy.volumes.length > 0 && /insufficient/.test(copies[0]?.placementError));

/** The promises that must hold whatever goes wrong. The first to break is kept. */
export class Checks {
  violation;
  /** How often each thing happened that a check is about. */
  counts = {};
  /** Of the raw LRPs, none of which is ever removed: the least tag index that the store must have. */
  acknowledged = new Map();
  #startedTasks = new Set();
  /** The times of the schedule that have had a run. */
  #firings = new Set();
  #queuedTimes = [];
  /** Those that waited in the queue when the clock was wrong. */
  #repeatableTimes = new Set();
  #lastFiringMs = -Infinity;
  #looks = 0;
  /** Each may look at a loaded state and at each committed change, and say what has not settled. */
  #features;
  #target;
  #serving;

  constructor(simulation) {
    this.simulation = simulation;
    this.certificates = new CertificateChecks(simulation);
    this.stops = new StopChecks(simulation);
    this.volumes = new VolumeChecks(simulation);
    const others = [new BuildChecks(simulation), new NetworkChecks(simulation)];
    this.#features = [this.certificates, this.stops, this.volumes, ...others];
  }

  count(what) {
    this.counts[what] = (this.counts[what] ?? 0) + 1;
  }

  fail(what) {
    this.violation ??= `${what} (at ${this.simulation.time.nowMs} ms)`;
  }

  logged(message, fields) {
    if (!EXPECTED_ERRORS.test(message)) this.fail(`the server logged: ${message}: ${fields.cause}`);
  }

  threw(error) {
    if (!(error instanceof UnavailableError)) this.fail(`a call threw: ${error.stack}`);
  }

  taskStarted(taskGuid) {
    if (this.#startedTasks.has(taskGuid)) this.fail(`the task ${taskGuid} started twice`);
    this.#startedTasks.add(taskGuid);
  }

  get tasksStarted() {
    return this.#startedTasks.size;
  }

  watch(engine) {
    let [replica, deploys, disks] = [];
    engine.listen({
      serving: () => {
        replica = this.replica = new Replica(engine.peek());
        deploys = new DeployChecks(this);
        disks = new FullDiskChecks(this);
        if (this.#target) this.guardMinimum(engine, this.#target);
        for (const feature of this.#features) feature.loaded?.(engine.peek());
        this.#nothingAcknowledgedIsLost(engine.peek());
      },
      committed: (applied) => {
        for (const decision of applied) {
          replica.follow(decision.changes);
          deploys.follow(decision);
          disks.follow(decision);
          this.#serving?.follow(decision.changes);
          for (const change of decision.changes) for (const feature of this.#features) feature.notice(change);
        }
        this.#noTimeRunsTwice(applied.flatMap(({ changes }) => changes));
        if (engine.isServing) this.#noCellIsOverfull(engine.peek());
      },
    });
  }

  /** Asked every second. */
  async whileRunning() {
    const { server, machines } = this.simulation;
    const volumes = machines.flatMap(({ live }) =>
      live.flatMap(({ work }) => work.policy?.volumes.map(({ id }) => id) ?? []),
    );
    if (new Set(volumes).size < volumes.length) this.fail('a volume has two users at once');
    // A wrong replica stays wrong.
    if (!server.isServing || this.#looks++ % 5 !== 0) return;
    const { replica } = this;
    const listed = await server.engine.read(listOf).catch(() => undefined);
    // The commit that a list waits for may hold later changes too, so only a list that still stands is compared.
    const stands = listed && server.isServing && isDeepStrictEqual(listed, listOf(server.engine.peek()));
    if (stands && !isDeepStrictEqual(replica.list(), listed)) {
      this.fail('the events do not replay to the listed state');
    }
  }

  /** From now on. */
  guardMinimum(engine, target) {
    this.#target = target;
    this.#serving = new ServingChecks(this.simulation, engine.peek(), target);
  }

  /** Which of two clocks was right cannot be known, so a time may come again. */
  clockWasWrong() {
    this.#firings.clear();
    for (const time of this.#queuedTimes) this.#repeatableTimes.add(time);
    this.certificates.clockJumped();
  }

  /** Where nothing but deploys and drains goes on, no service falls below the instances that it had and is to have. */
  keepsHealthyMinimum(state, { app, service, minimum }) {
    const lrps = apps.get(state, app)?.lrps.filter((lrp) => lrp.service === service) ?? [];
    const healthy = lrps
      .flatMap(({ processGuid }) => copiesOf(state, processGuid))
      .filter(({ routable }) => routable).length;
    if (healthy < minimum)
      this.fail(`${app}/${service} has ${healthy} healthy instances, below its minimum of ${minimum}`);
  }

  /** What still differs between what is desired, what is recorded and what runs, or `undefined`. */
  unsettled() {
    const { server, machines, time } = this.simulation;
    if (!server.isServing) return 'the server does not serve';
    const state = server.engine.peek();
    if (isHeld(state)) return 'the cluster is on hold';
    if (time.nowMs - this.#lastFiringMs > 30_000) return 'the schedule has stalled';
    // A volume whose disk was wiped waits for an operator for ever, by design.
    const isWiped = ({ id }) => {
      const home = volumeHomes.get(state, id);
      return home && !machines.some(({ folderId }) => folderId === home.folderId);
    };
    for (const feature of this.#features) {
      const unsettled = feature.unsettled?.(state);
      if (unsettled) return unsettled;
    }
    for (const { processGuid, instances, message } of state.desired.values()) {
      const copies = copiesOf(state, processGuid);
      if (isHopeless(message, copies) || message.policy?.volumes.some(isWiped)) continue;
      if (copies.length !== instances || !copies.every(({ routable }) => routable)) {
        return `${processGuid} wants ${instances} and has ${copies.map((copy) => `${copy.state} ${copy.placementError}`)}`;
      }
    }
    for (const app of apps.all(state).values())
      if (revisionIn(app, 'deploying')) return `${app.name} is still deploying`;
    const waiting = [...state.tasks.values()].find((task) => task.state === Task_State.Pending);
    if (waiting) return `the task ${waiting.taskGuid} is pending`;
    for (const { id, live } of machines) {
      const { instances, tasks } = state.ledger(id);
      const recorded = sortedText([
        ...[...instances].map(({ instanceGuid }) => instanceGuid),
        ...[...tasks].map(({ containerId }) => containerId),
      ]);
      if (recorded !== sortedText(live.map(({ report }) => report.id)))
        return `${id} does not run what its records say`;
      if ([...instances].some(({ processGuid }) => !state.desired.has(processGuid)))
        return `${id} runs what nobody desires`;
    }
    return undefined;
  }

  #nothingAcknowledgedIsLost(state) {
    for (const [processGuid, index] of this.acknowledged) {
      const stored = state.desired.get(processGuid)?.message.modificationTag.index ?? -1;
      if (stored < index) this.fail(`an acknowledged write to ${processGuid} is lost`);
    }
  }

  #noTimeRunsTwice(changes) {
    for (const { after } of changes.filter((change) => timetables.owns(change) && change.after))
      this.#queuedTimes = after.flatMap(({ queued }) => queued.map(({ scheduledFor }) => scheduledFor));
    for (const { after: run } of changes.filter((change) => runs.owns(change) && !change.before)) {
      if (!run?.scheduledFor) continue;
      if (this.#firings.has(run.scheduledFor) && !this.#repeatableTimes.delete(run.scheduledFor))
        this.fail(`${run.scheduledFor} got two runs`);
      this.#firings.add(run.scheduledFor);
      this.#lastFiringMs = this.simulation.time.nowMs;
    }
  }

  #noCellIsOverfull(state) {
    for (const [id, { description }] of cells.all(state)) {
      const { memoryMb, containers } = state.ledger(id).usage;
      if (memoryMb > description.capacity.memoryMb || containers > description.capacity.containers) {
        this.fail(`the cell ${id} is given more than it has`);
      }
    }
  }
}
