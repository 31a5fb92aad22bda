import type { TableChanges, ToRouter } from '../../api/routing/link.js';
import { type Route, secretKey } from '../../api/routing/routes.js';
import { ownerOf } from '../apps/process-guids.js';
import { certificateChangedBy, certificateOf } from '../apps/secrets/certificates.js';
import { automaticHostOf, hostCertificates, hostOfSecretKey, secretNameFor } from '../certificates/records.js';
import type { Change, SlotChange } from '../decision.js';
import { endpointsIn, routableIn, routesOfRecord } from '../routing/table.js';
import type { State } from '../state/state.js';
import { fencedInstances } from '../volumes/fenced.js';

/** Records and routes read for one update, beyond those that have just changed. */
const SCAN_SLICE = 2000;

export type Update = Extract<ToRouter, { kind: 'update' }>;

const certificatesOf = (routes: readonly Route[]): string[] =>
  routes.flatMap((route) => (route.kind === 'http' && route.tls ? [secretKey(route.tls)] : []));

function withCertificate(route: Route): Route {
  const host = automaticHostOf(route);
  return host === undefined || route.kind !== 'http' ? route : { ...route, tls: secretNameFor(host) };
}

function certificateEntry(state: State, key: string): TableChanges['certificates'][number] {
  const host = hostOfSecretKey(key);
  if (host === undefined) return { key, pem: certificateOf(state, key) };
  const { issued, standIn, order, failure } = hostCertificates.get(state, host) ?? {};
  // A CA that did not answer may be checking all the same, and a wrong answer counts against its limits.
  const { challenge } = order ?? failure?.unfinished ?? {};
  return { key, pem: issued?.pem ?? (standIn && certificateOf(state, standIn)), challenge };
}

/**
 * What one router has yet to hear, and which instances it may still be using. Commits only mark what is stale, and an
 * update reads that afresh. One update is under way at a time, so a slow router gets fewer and larger ones.
 */
export class RouterFeed {
  readonly #told = new Map<string, readonly Route[]>();
  readonly #certificateUses = new Map<string, number>();

  readonly #staleProcesses = new Set<string>();
  readonly #staleSlots = new Map<string, Set<number>>();
  readonly #staleCertificates = new Set<string>();
  /** Iterators of a Map follow its changes, so these last from one update to the next. */
  #unscannedProcesses: Iterator<string> | undefined;
  readonly #unscannedSlots = new Map<string, Iterator<number>>();

  /** Instances that stopped being routable since the last update was made. */
  #withdrawn = new Set<string>();
  #underWay: { serial: number; withdrawn: Set<string>; dropped: Set<string>; certificates: string[] } | undefined;
  readonly #busy = new Set<string>();
  #serial = 0;
  #whole = false;
  #inStep = false;
  #isFenceStale = true;

  constructor(state: State) {
    this.#unscannedProcesses = state.desired.keys();
  }

  /** False while the router may still be using a table from before this link. */
  get inStep(): boolean {
    return this.#inStep;
  }

  get hasUpdate(): boolean {
    const stale = this.#staleProcesses.size + this.#staleSlots.size + this.#staleCertificates.size;
    return (
      !this.#underWay &&
      (!this.#whole || this.#isFenceStale || stale + this.#unscannedSlots.size + this.#withdrawn.size > 0)
    );
  }

  /** Whether an instance that is no longer routable may still have, or get, a request from this router. */
  mayUse(id: string): boolean {
    return this.#withdrawn.has(id) || this.#busy.has(id) || this.#underWay?.withdrawn.has(id) === true;
  }

  /** Whether the router has confirmed what is committed under this key of its certificates. */
  holds(key: string): boolean {
    // A router that has yet to be told of the route has not been told of its certificate either.
    if (!this.#certificateUses.has(key)) return false;
    return this.#inStep && !this.#staleCertificates.has(key) && !this.#underWay?.certificates.includes(key);
  }

  /** Takes each committed change. */
  notice(change: Change): void {
    if (change.kind === 'slot') return this.#noticeSlot(change);
    if (fencedInstances.owns(change) && change.after) this.#isFenceStale = true;
    if (change.kind === 'desired') {
      const { processGuid } = (change.after ?? change.before)!;
      if (this.#told.has(processGuid) || routesOfRecord(change.after).length > 0) this.#staleProcesses.add(processGuid);
    }
    const key = hostCertificates.owns(change) ? secretKey(secretNameFor(change.key)) : certificateChangedBy(change);
    if (key !== undefined && this.#certificateUses.has(key)) this.#staleCertificates.add(key);
  }

  nextUpdate(state: State): Update {
    const changes: TableChanges = { processes: [], slots: [], certificates: [] };
    for (const guid of this.#staleProcesses) this.#tellRoutes(state, guid, changes);
    this.#scan(state, changes);
    for (const [guid, indices] of this.#staleSlots) {
      if (!this.#told.has(guid)) continue;
      // A raw LRP gets no connection that Diego would not make.
      const probe = ownerOf(guid) && { probe: true };
      for (const index of indices)
        changes.slots.push({ guid, index, endpoints: endpointsIn(state, state.slot(guid, index)), ...probe });
    }
    for (const key of this.#staleCertificates) {
      changes.certificates.push(
        this.#certificateUses.has(key) ? certificateEntry(state, key) : { key, pem: undefined },
      );
    }
    for (const stale of [this.#staleProcesses, this.#staleSlots, this.#staleCertificates]) stale.clear();

    const dropped = new Set(changes.processes.filter(({ routes }) => routes.length === 0).map(({ guid }) => guid));
    const certificates = changes.certificates.map(({ key }) => key);
    this.#underWay = { serial: ++this.#serial, withdrawn: this.#withdrawn, dropped, certificates };
    this.#withdrawn = new Set();
    this.#whole ||= !this.#unscannedProcesses && this.#unscannedSlots.size === 0;
    const fenced = this.#isFenceStale ? [...fencedInstances.all(state).keys()] : [];
    this.#isFenceStale = false;
    return { kind: 'update', serial: this.#serial, whole: this.#whole, changes, ...(fenced.length > 0 && { fenced }) };
  }

  applied(serial: number, busy: readonly string[]): void {
    if (serial !== this.#underWay?.serial) throw new Error(`update ${serial} is not the one under way`);
    this.#underWay = undefined;
    this.#inStep = this.#whole;
    for (const id of busy) this.#busy.add(id);
  }

  idle(id: string): void {
    this.#busy.delete(id);
  }

  #noticeSlot({ processGuid, index, before, after }: SlotChange): void {
    if (!this.#told.has(processGuid) && !this.#underWay?.dropped.has(processGuid)) return;
    const [was, is] = [routableIn(before), routableIn(after)];
    if (was.length + is.length === 0) return;
    this.#markSlot(processGuid, index);
    for (const { instanceGuid } of was) {
      if (!is.some((copy) => copy.instanceGuid === instanceGuid)) this.#withdrawn.add(instanceGuid);
    }
  }

  #markSlot(guid: string, index: number): void {
    this.#staleSlots.set(guid, (this.#staleSlots.get(guid) ?? new Set<number>()).add(index));
  }

  #tellRoutes(state: State, guid: string, changes: TableChanges): void {
    const [before, routes] = [this.#told.get(guid) ?? [], routesOfRecord(state.desired.get(guid)).map(withCertificate)];
    if (JSON.stringify(before) === JSON.stringify(routes)) return;
    changes.processes.push({ guid, routes: [...routes] });
    for (const key of certificatesOf(routes)) this.#countUse(key, 1);
    for (const key of certificatesOf(before)) this.#countUse(key, -1);
    if (routes.length === 0) {
      this.#told.delete(guid);
      this.#unscannedSlots.delete(guid);
      return;
    }
    this.#told.set(guid, routes);
    if (before.length === 0) this.#unscannedSlots.set(guid, state.process(guid).slots.keys());
  }

  #countUse(key: string, sign: 1 | -1): void {
    const before = this.#certificateUses.get(key) ?? 0;
    if (before + sign === 0) this.#certificateUses.delete(key);
    else this.#certificateUses.set(key, before + sign);
    if (before === 0 || before + sign === 0) this.#staleCertificates.add(key);
  }

  #scan(state: State, changes: TableChanges): void {
    let left = SCAN_SLICE;
    while (this.#unscannedProcesses && left-- > 0) {
      const next = this.#unscannedProcesses.next();
      if (next.done) this.#unscannedProcesses = undefined;
      else {
        this.#tellRoutes(state, next.value, changes);
        left -= this.#told.get(next.value)?.length ?? 0;
      }
    }
    for (const [guid, indices] of this.#unscannedSlots) {
      for (;;) {
        if (left-- <= 0) return;
        const next = indices.next();
        if (next.done) break;
        this.#markSlot(guid, next.value);
      }
      this.#unscannedSlots.delete(guid);
    }
  }
}
