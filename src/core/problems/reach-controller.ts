import { ownerOf } from '../apps/process-guids.js';
import { cells, links } from '../cells/cells.js';
import { isCutOff } from '../cells/cut-off.js';
import type { Controller } from '../controller.js';
import { accept, type Change, type Decision, SLICE } from '../decision.js';
import { type Reach, reaches, type Refusal } from '../routing/reach.js';
import { routerConditions } from '../routing/routers.js';
import type { InstanceRecord, Slot } from '../state/records.js';
import type { State } from '../state/state.js';

const NAMED_CELLS = 8;

/** How one index differs from what its tally says. */
interface Doubt {
  readonly correction: number;
  readonly cellId?: string;
  readonly refusal?: Refusal;
}

const isOfApp = (processGuid: string): boolean => processGuid.includes('__') && ownerOf(processGuid) !== undefined;

function doubtIn(state: State, slot: Slot, refusals: ReadonlyMap<string, Refusal>, ofApp: boolean): Doubt | undefined {
  const { ordinary, evacuating, suspect } = slot;
  const server = [ordinary, evacuating].find((copy) => copy?.routable);
  const isSilent = (copy: InstanceRecord | undefined): boolean =>
    copy?.stopping === false && isCutOff(state, copy.cellId);
  const cellId = ofApp ? (server ? [server] : [ordinary, suspect]).find(isSilent)?.cellId : undefined;
  const refusal = server && cellId === undefined ? refusals.get(server.instanceGuid) : undefined;
  const serves = server !== undefined && cellId === undefined && !refusal;
  const correction = Number(serves) - Number(ordinary?.routable ?? false);
  return cellId !== undefined || refusal || (ofApp && correction !== 0) ? { correction, cellId, refusal } : undefined;
}

function reachOf(doubts: Iterable<Doubt>): Reach {
  const cellIds = new Set<string>();
  let [correction, cutOff, refusing] = [0, 0, 0];
  let refusal: Refusal | undefined;
  for (const doubt of doubts) {
    correction += doubt.correction;
    if (doubt.cellId !== undefined) cutOff++;
    if (doubt.cellId !== undefined && cellIds.size < NAMED_CELLS) cellIds.add(doubt.cellId);
    if (doubt.refusal) refusing++;
    refusal ??= doubt.refusal;
  }
  return { correction, cutOff, cellIds: [...cellIds].sort(), refusing, refusal };
}

/**
 * Keeps `reaches`. It remembers only the indices in doubt, so its work does not grow with the healthy ones. A raw
 * LRP's instances on a cell without a link are left to that cell's own problem, which keeps a takeover quick.
 */
export class ReachController implements Controller {
  readonly #doubts = new Map<string, Map<number, Doubt>>();
  readonly #changed = new Set<string>();
  /** By instance guid. */
  #refusals = new Map<string, Refusal>();

  constructor(state: State) {
    for (const [processGuid, { slots }] of state.processes) {
      if (isOfApp(processGuid)) for (const index of slots.keys()) this.#review(state, processGuid, index);
    }
  }

  notice(change: Change, state: State): void {
    if (change.kind === 'slot') this.#review(state, change.processGuid, change.index);
    else if (links.owns(change) || cells.owns(change)) {
      for (const { processGuid, index } of state.ledger(change.key).instances) this.#review(state, processGuid, index);
    } else if (routerConditions.owns(change)) {
      const reports = [...routerConditions.all(state)].flatMap(([routerName, { unreachable }]) =>
        unreachable.map(({ id, address, cause }) => [id, { routerName, address, cause }] as const),
      );
      this.#refusals = new Map(reports);
      for (const condition of [change.before, change.after]) {
        for (const { guid, index } of condition?.unreachable ?? []) this.#review(state, guid, index);
      }
    }
  }

  step(state: State): Decision | undefined {
    const changes: Change[] = [];
    for (const processGuid of this.#changed) {
      if (changes.length >= SLICE) break;
      this.#changed.delete(processGuid);
      const doubts = this.#doubts.get(processGuid);
      const change = reaches.put(state, processGuid, doubts && reachOf(doubts.values()));
      if (JSON.stringify(change.before) !== JSON.stringify(change.after)) changes.push(change);
    }
    return changes.length > 0 ? accept(changes) : undefined;
  }

  #review(state: State, processGuid: string, index: number): void {
    const [known, ofApp] = [this.#doubts.get(processGuid), isOfApp(processGuid)];
    if (!known && !ofApp && this.#refusals.size === 0) return;
    const doubt = doubtIn(state, state.slot(processGuid, index), this.#refusals, ofApp);
    if (doubt) this.#doubts.set(processGuid, (known ?? new Map<number, Doubt>()).set(index, doubt));
    else if (!known?.delete(index)) return;
    else if (known.size === 0) this.#doubts.delete(processGuid);
    this.#changed.add(processGuid);
  }
}
