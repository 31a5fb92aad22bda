// The core with its controllers, a clock that the test turns, and one cell whose reports the test makes.
import { randomUUID } from 'node:crypto';
import { applyManifest } from '../../../src/core/apps/apply.js';
import { appControllers } from '../../../src/core/apps/controllers.js';
import { happeningOf, sightingsOf } from '../../../src/core/timeline/sightings.js';
import { apps } from '../../../src/core/apps/records.js';
import { runsOf } from '../../../src/core/apps/runs.js';
import { statusOf } from '../../../src/core/apps/status.js';
import { registerCell } from '../../../src/core/cells/cells.js';
import { ordersFor } from '../../../src/core/cells/orders.js';
import { handleReport } from '../../../src/core/cells/reports.js';
import { PlacementController } from '../../../src/core/placement/controller.js';
import { restoreRow, rowsOf } from '../../../src/core/state/rows.js';
import { State } from '../../../src/core/state/state.js';
import { withArtifacts } from '../../../src/manifest/manifest.js';
import { readManifest } from '../../../src/manifest/read.js';
import { decode } from '../../../src/model/messages.js';

const CELL = {
  id: 'c1',
  folderId: 'f1',
  zone: '',
  address: '127.0.0.1',
  capacity: { memoryMb: 1000, diskMb: 1000, containers: 100_000 },
  stacks: [{ name: 'host', host: true }],
  schemes: [],
  tags: [],
  labels: {},
};
const NETWORK = { address: '127.0.0.1', instanceAddress: '127.0.0.1', ports: [{ containerPort: 80, hostPort: 61000 }] };
const OUTCOME = { failed: false, reason: '', retryable: false, stopped: false, result: '', lastLines: [] };

export function manifestOf(fields) {
  const { manifest, faults } = readManifest(JSON.stringify({ app: 'shop', ...fields }));
  if (faults) throw new Error(JSON.stringify(faults));
  return manifest;
}

export function definitionIn({ subject, definition }) {
  return decode(subject.kind === 'task' ? 'TaskDefinition' : 'DesiredLRP', Buffer.from(definition, 'base64'));
}

export const envOf = ({ environmentVariables }) =>
  Object.fromEntries(environmentVariables.map(({ name, value }) => [name, value]));

export class World {
  changes = [];
  /** The definitions that the cell was told to run. */
  ordered = [];
  #nowNs;
  #rows = new Map();

  constructor(time = '2023-11-14T22:13:20Z') {
    this.#nowNs = BigInt(Date.parse(time)) * 1_000_000n;
    this.restart();
  }

  /** Loads the state from its stored rows, as a server does. */
  restart(downSeconds = 0) {
    this.#nowNs += BigInt(downSeconds * 1e9);
    this.state = new State();
    for (const row of this.#rows.values()) if (row.value !== undefined) restoreRow(this.state, row);
    this.controllers = [
      ...appControllers.map((make) => make(this.state)),
      new PlacementController(this.state, this.#context()),
    ];
    this.decide((state, context) => registerCell(state, CELL, context));
  }

  decide(decide) {
    const decision = decide(this.state, this.#context());
    if (decision.ok) this.#apply(decision);
    this.pass(0);
    return decision;
  }

  pass(seconds) {
    this.#nowNs += BigInt(seconds * 1e9);
    for (let busy = true; busy;) {
      busy = false;
      for (const controller of this.controllers) {
        const decision = controller.step(this.state, this.#context());
        if (decision) this.#apply(decision);
        busy ||= decision !== undefined;
      }
    }
  }

  /** Makes a decision that takes an input, and gives its value or its error. */
  ask(decide, input) {
    const decision = this.decide((state, context) => decide(state, { app: 'shop', ...input }, context));
    return decision.ok ? decision.value : decision.error;
  }

  /** The runs of a job, the oldest first. */
  runs(job) {
    return runsOf(this.state, apps.get(this.state, 'shop'), job, 1000).reverse();
  }

  apply(fields, hashes = {}) {
    const complete = withArtifacts(manifestOf(fields), new Map(Object.entries(hashes)));
    const decision = this.decide((state, context) => applyManifest(state, complete, context));
    return decision.ok ? decision.value : decision.error;
  }

  status() {
    const app = apps.get(this.state, 'shop');
    return app && statusOf(this.state, app, 10);
  }

  /** The desired LRPs, as `SERVICE@REVISION×INSTANCES`. */
  desired() {
    const all = [...this.state.desired.values()];
    return all.map(({ policy: { owner }, instances }) => `${owner.name}@${owner.revision}×${instances}`).sort();
  }

  instances() {
    return [...this.state.ledger('c1').instances];
  }

  start(copies = this.instances().filter(({ state, stopping }) => state === 'CLAIMED' && !stopping)) {
    for (const copy of copies) this.#reportInstance(copy, { state: 'running', network: NETWORK, routable: true });
  }

  crash(copy, lastLines = ['boom']) {
    const outcome = { ...OUTCOME, failed: true, reason: 'APP: Exited with status 7', exitCode: 7, lastLines };
    this.#reportInstance(copy, { state: 'completed', outcome });
  }

  finishStopping() {
    for (const copy of this.instances().filter(({ stopping }) => stopping)) {
      this.#reportInstance(copy, { state: 'completed', outcome: { ...OUTCOME, stopped: true } });
    }
  }

  /** Until the cell has nothing more to start or stop. */
  settle() {
    while (this.instances().some(({ state, stopping }) => stopping || state === 'CLAIMED')) {
      this.start();
      this.finishStopping();
    }
  }

  endTask(taskGuid, exitCode) {
    const { containerId: id } = this.state.tasks.get(taskGuid);
    const outcome = { ...OUTCOME, failed: exitCode !== 0, reason: `status ${exitCode}`, exitCode, lastLines: ['done'] };
    this.#report({ id, subject: { kind: 'task', taskGuid }, state: 'completed', outcome });
  }

  events() {
    return this.changes.flatMap(sightingsOf).map(happeningOf);
  }

  #reportInstance({ instanceGuid: id, processGuid, index, domain }, report) {
    this.#report({ id, subject: { kind: 'instance', processGuid, index, domain }, ...report });
  }

  #report(report) {
    this.decide((state, context) => handleReport(state, { cellId: 'c1', inInventory: false }, report, context));
  }

  #context() {
    return { nowNs: ++this.#nowNs, newGuid: randomUUID };
  }

  #apply({ ok, error, changes, next }) {
    if (!ok) throw new Error(error.message);
    for (const change of changes) this.state.apply(change);
    for (const change of changes) {
      this.changes.push(change);
      for (const { order } of ordersFor(this.state, change))
        if (order.kind === 'run') this.ordered.push(definitionIn(order));
      for (const row of rowsOf(change)) this.#rows.set(`${row.kind} ${row.key}`, row);
      for (const controller of this.controllers) controller.notice(change, this.state);
    }
    if (next) this.#apply(next(this.state, this.#context()));
  }
}
