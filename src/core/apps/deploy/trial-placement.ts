import type { Fit } from '../../../api/apps/apps.js';
import type { Service } from '../../../manifest/manifest.js';
import { lrpOf } from '../../../manifest/workloads.js';
import { groupBy } from '../../groups.js';
import { Auction } from '../../placement/auction.js';
import { Bidder } from '../../placement/bidder.js';
import type { VolumeHome } from '../../placement/volumes.js';
import { type Needs, needsOf, NOTHING_RESERVED } from '../../state/needs.js';
import { copiesIn, InstanceRecord } from '../../state/records.js';
import type { State } from '../../state/state.js';
import type { App, ServiceLrp } from '../records.js';
import { cellsFor, needsOfSpec } from '../scaling/per-cell.js';
import { surgeOf } from './begin.js';

interface Scope {
  /** Whether the service's instances go, or are only joined by more. */
  readonly replaces: boolean;
  /** How many instances to place at most. */
  readonly limit?: number;
  readonly onCell?: string;
}

/** Places a rollout's instances in an auction of its own, to find out whether they fit. It changes nothing. */
export class TrialPlacement {
  /** Where the last instance went. */
  lastCellId: string | undefined;
  readonly #auction: Auction;
  readonly #bidders: ReadonlyMap<string, Bidder>;
  /** An auction counts on cells only filling up, so after a release it must be made to look at them again. */
  #round = 0;

  constructor(private readonly state: State) {
    this.#auction = new Auction(state);
    this.#bidders = new Map(this.#auction.bidders.map((bidder) => [bidder.cell.id, bidder]));
  }

  get newHomes(): ReadonlyMap<string, VolumeHome> {
    return this.#auction.newHomes;
  }

  /** As if all else of the app had stopped. */
  releaseOthers(app: App, service: string): void {
    for (const copy of this.#placed(app.lrps.filter((lrp) => lrp.service !== service))) this.#release(copy);
  }

  service(app: App, service: Service, { replaces, limit = Infinity, onCell }: Scope): Fit {
    const { name, spec, instances } = service;
    if (spec.perCell) return this.#perCell(app, service, { replaces, limit });
    const lrps = app.lrps.filter((lrp) => lrp.service === name);
    const placed = this.#placed(lrps);
    const old = replaces ? placed : [];
    const needed = Math.min(limit, replaces ? instances : Math.max(0, instances - placed.length));
    const needs = { ...needsOf(lrpOf(spec, { app: app.name, name, revision: 0 }, '', instances)), cellId: onCell };
    const isExclusive = spec.volumes !== undefined || lrps.some(({ hasVolumes }) => hasVolumes);
    const surge = isExclusive ? 0 : surgeOf(service);
    const releaseDownTo = (count: number): void => {
      while (old.length > Math.max(0, count)) this.#release(old.pop()!);
    };
    if (isExclusive) releaseDownTo(0);
    const first = replaces && old.length > 0 ? Math.max(surge, service.rollout?.canaries ?? 0) : 0;
    for (let fitting = 0; fitting < needed; fitting++) {
      if (fitting >= first) releaseDownTo(instances + surge - fitting - 1);
      const obstacle = this.#place(`plan ${name}`, instances, needs);
      if (obstacle) return { name, needed, fitting, obstacle };
    }
    releaseDownTo(0);
    return { name, needed, fitting: needed };
  }

  #perCell(app: App, service: Service, { replaces, limit }: Scope): Fit {
    const { name, spec } = service;
    const needs = needsOfSpec(spec);
    const old = groupBy(this.#placed(app.lrps.filter((lrp) => lrp.service === name)), ({ cellId }) => cellId);
    const all = cellsFor(this.state, spec);
    if (all.length === 0) return this.job(name, needs);
    const cellIds = all.filter((id) => replaces || !old.has(id));
    const obstacles = cellIds.flatMap((cellId) => {
      const release = (): void => old.get(cellId)?.forEach((copy) => this.#release(copy));
      if (surgeOf(service) === 0) release();
      // A cell that is away gets its instance once it is back.
      const obstacle = this.#bidders.has(cellId) && this.#place(`plan ${name} ${cellId}`, 1, { ...needs, cellId });
      if (surgeOf(service) > 0) release();
      return obstacle ? `${obstacle} on ${cellId}` : [];
    });
    // No other cell can stand in for one that is full, so one obstacle holds up any part of the update.
    const needed = Math.min(limit!, cellIds.length);
    return { name, needed, fitting: Math.max(0, needed - obstacles.length), obstacle: obstacles[0] };
  }

  job(name: string, needs: Needs): Fit {
    const obstacle = this.#auction.obstacleTo(needs);
    return { name, needed: 1, fitting: obstacle ? 0 : 1, obstacle };
  }

  /** The highest index last, since that stops first. */
  #placed(lrps: readonly ServiceLrp[]): InstanceRecord[] {
    return lrps
      .flatMap(({ processGuid }) => [...this.state.process(processGuid).slots.values()].flatMap(copiesIn))
      .filter(({ cellId }) => cellId)
      .sort((a, b) => a.index - b.index);
  }

  #release({ cellId, notes }: InstanceRecord): void {
    this.#bidders.get(cellId)?.release(notes?.reservation ?? NOTHING_RESERVED);
  }

  #place(processGuid: string, instances: number, needs: Needs): string | undefined {
    const attempt = (): string | undefined => {
      const round = `${processGuid} ${this.#round}`;
      const placement = this.#auction.placeInstance({ processGuid: round, instances, needs: { ...needs, key: round } });
      if ('error' in placement) return placement.error;
      this.lastCellId = placement.cellId;
      return undefined;
    };
    if (attempt() === undefined) return undefined;
    this.#round++;
    return attempt();
  }
}
