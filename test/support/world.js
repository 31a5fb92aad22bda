// The core without a server: a state, its controllers, and a clock that the test moves.
import { links, markCell, registerCell, unlinkCell } from '../../src/core/cells/cells.js';
import { reconcileInventory } from '../../src/core/cells/inventory.js';
import { ordersFor } from '../../src/core/cells/orders.js';
import { handleReport } from '../../src/core/cells/reports.js';
import { desireLrp } from '../../src/core/lrps/desired.js';
import { copiesIn } from '../../src/core/state/records.js';
import { State } from '../../src/core/state/state.js';
import { desireTask } from '../../src/core/tasks/tasks.js';
import { create } from '../../src/model/messages.js';
import { controllersFor } from '../../src/server/features.js';

const WORK = { rootFs: 'preloaded:host', action: { runAction: { path: '/bin/true', user: 'me' } } };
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

export class World {
  state = new State();
  nowNs = 1_800_000_000_000_000_000n;
  changes = [];
  effects = [];
  #guids = 0;
  #controllers;

  constructor(options) {
    this.reload(options);
  }

  /** As after a restart of the server: no cell has a link, and the controllers are new. */
  reload({ placement = true, convergence = true } = {}) {
    for (const id of [...links.all(this.state).keys()]) this.state.apply(links.put(this.state, id, undefined));
    this.#controllers = controllersFor({ placement, convergence }).map((make) => make(this.state, this.context));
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

  /** The cells do all that they were told: claimed instances start, and stopping ones end. */
  obey() {
    for (let next; (next = this.copies().find((copy) => copy.stopping || copy.state === 'CLAIMED'));) {
      this.report(next, next.stopping ? 'completed' : 'running', next.stopping ? { stopped: true } : {});
    }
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
      this.effects.push(...decision.changes.flatMap((change) => ordersFor(this.state, change)), ...decision.effects);
      for (const controller of this.#controllers)
        for (const change of decision.changes) controller.notice(change, this.state);
    }
    return first;
  }

  #settle() {
    for (
      let rounds = 0;
      this.#controllers.filter((one) => this.#carryOut(one.step(this.state, this.context))).length > 0;
    ) {
      if (++rounds > 10_000) throw new Error('the controllers do not come to rest');
    }
  }
}
