// The core without a server: a state, its controllers, a clock that the test moves, and cells whose reports it makes.
import { applyManifest } from '../../src/core/apps/deploy/apply.js';
import { runsOf } from '../../src/core/apps/jobs/runs.js';
import { apps } from '../../src/core/apps/records.js';
import { planManifest } from '../../src/core/apps/views/plan.js';
import { statusOf } from '../../src/core/apps/views/status.js';
import { cells, links, markCell, registerCell, unlinkCell } from '../../src/core/cells/cells.js';
import { Controllers } from '../../src/core/controllers.js';
import { reconcileInventory } from '../../src/core/links/inventory.js';
import { ordersFor } from '../../src/core/links/orders.js';
import { handleReport } from '../../src/core/links/reports.js';
import { desireLrp } from '../../src/core/lrps/desired.js';
import { registerRouter } from '../../src/core/routing/routers.js';
import { copiesIn } from '../../src/core/state/records.js';
import { restoreRow, rowsOf } from '../../src/core/state/rows.js';
import { State } from '../../src/core/state/state.js';
import { tableNamed } from '../../src/core/state/table.js';
import { desireTask } from '../../src/core/tasks/tasks.js';
import { draftOf, eventsOf } from '../../src/core/timeline/change-events.js';
import { withArtifacts } from '../../src/manifest/manifest.js';
import { readManifest } from '../../src/manifest/read.js';
import { create, decode } from '../../src/model/messages.js';
import { controllersFor } from '../../src/server/controllers.js';

const WORK = { rootFs: 'preloaded:host', action: { runAction: { path: '/bin/true', user: 'me' } } };
const WATCH_SECONDS = 5;
export const NETWORK = { address: '127.0.0.1', instanceAddress: '127.0.0.1', ports: [] };
export const OUTCOME = { failed: false, reason: '', retryable: false, stopped: false, result: '', lastLines: [] };

export function aCell(id, fields = {}) {
  const capacity = { memoryMb: 1000, diskMb: 1000, containers: 100, ...fields.capacity };
  const offers = { stacks: [{ name: 'host', host: true }], schemes: [], tags: [], labels: {} };
  return { id, folderId: `folder-${id}`, zone: '', address: '127.0.0.1', ...offers, ...fields, capacity };
}

export const anLrp = (processGuid, fields) =>
  create('DesiredLRP', { processGuid, domain: 'test', instances: 1, ...WORK, ...fields });
export const aTask = (fields) => create('TaskDefinition', { ...WORK, ...fields });

/** The manifest of the app `shop`. */
export function manifestOf(fields) {
  const { manifest, faults } = readManifest(JSON.stringify({ app: 'shop', ...fields }));
  if (faults) throw new Error(JSON.stringify(faults));
  return manifest;
}

export const envOf = ({ environmentVariables }) =>
  Object.fromEntries(environmentVariables.map(({ name, value }) => [name, value]));

const definitionIn = ({ subject, definition }) =>
  decode(subject.kind === 'task' ? 'TaskDefinition' : 'DesiredLRP', Buffer.from(definition, 'base64'));

export const oneCell = (time) => new World({ time, cells: { c1: { capacity: { containers: 100_000 } } } });
export const twoCells = () => new World({ cells: { a: {}, b: {} } });

export class World {
  state = new State();
  changes = [];
  effects = [];
  #guids = 0;
  #rows = new Map();
  #controllers;

  constructor({ time = '2027-01-15T08:00:00Z', cells = {}, ...options } = {}) {
    this.nowNs = BigInt(Date.parse(time)) * 1_000_000n;
    this.reload(options);
    for (const [id, fields] of Object.entries(cells)) this.join(id, fields);
  }

  /** Loads the state from its stored rows, as a server does. No cell has a link, and the controllers are new. */
  reload({ placement = true, convergence = true, forDiego } = {}) {
    this.state = new State();
    for (const row of this.#rows.values()) if (row.value !== undefined) restoreRow(this.state, row);
    this.#controllers = new Controllers(
      controllersFor({ placement, convergence }, forDiego),
      this.state,
      () => this.context,
      (error) => {
        throw error;
      },
    );
  }

  /** A reload after which the cells dial again. */
  restart(downSeconds = 0) {
    const linked = [...links.all(this.state).keys()].map((id) => cells.get(this.state, id).description);
    this.nowNs += BigInt(downSeconds * 1e9);
    this.reload();
    for (const cell of linked) this.decide((state, context) => registerCell(state, cell, context));
  }

  get context() {
    return { nowNs: this.nowNs, newGuid: () => `guid-${++this.#guids}` };
  }

  /** Makes a decision, then all its slices, and lets the controllers come to rest. */
  decide(decide) {
    const decision = this.#carryOut(decide(this.state, this.context));
    this.#settle();
    return decision;
  }

  pass(seconds) {
    this.nowNs += BigInt(seconds * 1e9);
    this.#settle();
  }

  join(id, fields, { containers = [], sameFolder = true } = {}) {
    this.#carryOut(registerCell(this.state, aCell(id, fields), this.context));
    for (const decide of reconcileInventory(this.state, { cellId: id, containers, sameFolder })) {
      this.#carryOut(decide(this.state, this.context));
    }
    this.#settle();
  }

  lose(id) {
    this.decide((state) => unlinkCell(state, id));
    this.decide((state, context) => markCell(state, id, 'lost', context));
  }

  joinRouter() {
    const router = { name: 'r', internalHost: '10.0.0.5', httpPort: 80 };
    this.decide((state, context) => registerRouter(state, router, context));
  }

  /** Makes a decision about `shop` that takes an input, and gives its value or its error. */
  ask(decide, input) {
    // No two commands come in the same nanosecond, which names an app's LRPs.
    this.nowNs++;
    const decision = this.decide((state, context) => decide(state, { app: 'shop', ...input }, context));
    return decision.ok ? decision.value : decision.error;
  }

  apply(fields, hashes = {}) {
    return this.ask(applyManifest, withArtifacts(manifestOf(fields), new Map(Object.entries(hashes))));
  }

  plan(fields) {
    return planManifest(this.state, manifestOf(fields), this.context);
  }

  status() {
    const app = apps.get(this.state, 'shop');
    return app && statusOf(this.state, app, 10);
  }

  /** The runs of a job, the oldest first. */
  runs(job) {
    return runsOf(this.state, apps.get(this.state, 'shop'), job, 1000).reverse();
  }

  /** The desired LRPs of apps, as `SERVICE@REVISION×INSTANCES`. */
  desired() {
    const all = [...this.state.desired.values()];
    return all.map(({ policy: { owner }, instances }) => `${owner.name}@${owner.revision}×${instances}`).sort();
  }

  events() {
    return this.changes.flatMap((change) => eventsOf(change)).map(draftOf);
  }

  desire(processGuid, fields) {
    return this.decide((state, context) => desireLrp(state, anLrp(processGuid, fields), context));
  }

  desireTask(taskGuid, fields) {
    return this.decide((state, context) =>
      desireTask(state, { taskGuid, domain: 'test', definition: aTask(fields) }, context),
    );
  }

  /** What a cell would say about an instance or a task. */
  reportOf(record, state, fields = {}) {
    const { processGuid, index, domain, taskGuid } = record;
    const subject = taskGuid ? { kind: 'task', taskGuid } : { kind: 'instance', processGuid, index, domain };
    const details =
      state === 'completed' ? { outcome: { ...OUTCOME, ...fields } } : { network: NETWORK, routable: true, ...fields };
    return { id: record.containerId ?? record.instanceGuid, subject, state, ...details };
  }

  report(record, state, fields) {
    const report = this.reportOf(record, state, fields);
    this.decide((now, context) => handleReport(now, { cellId: record.cellId, inInventory: false }, report, context));
  }

  start(copies = this.instances().filter(({ state, stopping }) => state === 'CLAIMED' && !stopping)) {
    const network = { ...NETWORK, ports: [{ containerPort: 80, hostPort: 61000 }] };
    for (const copy of copies) this.report(copy, 'running', { network });
  }

  crash(copy, lastLines = ['boom']) {
    this.report(copy, 'completed', { failed: true, reason: 'APP: Exited with status 7', exitCode: 7, lastLines });
  }

  finishStopping() {
    for (const copy of this.instances()) if (copy.stopping) this.report(copy, 'completed', { stopped: true });
  }

  endTask(taskGuid, exitCode) {
    const outcome = { failed: exitCode !== 0, reason: `status ${exitCode}`, exitCode, lastLines: ['done'] };
    this.report(this.state.tasks.get(taskGuid), 'completed', outcome);
  }

  /** The cells do all that they were told: claimed instances start, and stopping ones end. */
  obey() {
    for (let next; (next = this.copies().find((copy) => copy.stopping || copy.state === 'CLAIMED'));) {
      this.report(next, next.stopping ? 'completed' : 'running', next.stopping ? { stopped: true } : {});
    }
  }

  /** Obeys through an update: up to its watch, and after it. */
  rollOut() {
    this.obey();
    this.pass(WATCH_SECONDS);
    this.obey();
  }

  /** Rolls out one order at a time, and gives the fewest instances that served and the most that were meant to run. */
  rollOutCounting() {
    let [fewest, most, hasWaited] = [Infinity, 0, false];
    for (;;) {
      fewest = Math.min(fewest, this.copies().filter(({ routable }) => routable).length);
      most = Math.max(most, this.instances().filter(({ stopping }) => !stopping).length);
      const next =
        this.copies().find(({ stopping }) => stopping) ?? this.copies().find(({ state }) => state === 'CLAIMED');
      if (next) this.report(next, next.stopping ? 'completed' : 'running', next.stopping ? { stopped: true } : {});
      else if (hasWaited) return { fewest, most };
      else this.pass(WATCH_SECONDS);
      hasWaited ||= !next;
    }
  }

  /** The copies that are on a cell. */
  instances() {
    return [...cells.all(this.state).keys()].flatMap((id) => [...this.state.ledger(id).instances]);
  }

  copies(processGuid) {
    const processes = processGuid ? [this.state.process(processGuid)] : [...this.state.processes.values()];
    return processes.flatMap(({ slots }) => [...slots].sort(([a], [b]) => a - b).flatMap(([, slot]) => copiesIn(slot)));
  }

  /** Each copy as text, such as `0 RUNNING on a (suspect)`. */
  show(processGuid) {
    return this.copies(processGuid).map(({ index, state, cellId, presence, stopping }) => {
      const notes = [[], ['evacuating'], ['suspect']][presence].concat(stopping ? ['stopping'] : []);
      return `${index} ${state}${cellId ? ` on ${cellId}` : ''}${notes.length > 0 ? ` (${notes.join(', ')})` : ''}`;
    });
  }

  /** The definitions that cells were told to run. */
  get ordered() {
    return this.effects.filter(({ order }) => order?.kind === 'run').map(({ order }) => definitionIn(order));
  }

  /** The last of them for this service or job. */
  orderOf(name) {
    return this.ordered.findLast(({ policy }) => policy.owner.name === name);
  }

  /** The orders since the last call, such as `a: run`. */
  takeOrders() {
    return this.effects
      .splice(0)
      .filter(({ kind }) => kind === 'order')
      .map(({ cellId, order }) => `${cellId}: ${order.kind}`);
  }

  #carryOut(first) {
    for (let decision = first; decision?.ok; decision = decision.next?.(this.state, this.context)) {
      for (const change of decision.changes) this.state.apply(change);
      this.changes.push(...decision.changes);
      for (const row of decision.changes.flatMap(rowsOf)) {
        // What is written must be what a later load expects.
        if (row.value !== undefined && tableNamed(row.kind)) restoreRow(new State(), row);
        this.#rows.set(`${row.kind} ${row.key}`, row);
      }
      this.effects.push(...decision.changes.flatMap((change) => ordersFor(this.state, change)), ...decision.effects);
      this.#controllers.notice(decision);
    }
    return first;
  }

  #settle() {
    for (let rounds = 0; this.#controllers.step((decision) => this.#carryOut(decision));) {
      if (++rounds > 10_000) throw new Error('the controllers do not come to rest');
    }
  }
}
