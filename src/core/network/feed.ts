// What each cell has yet to hear of the private network. It follows the committed changes and never reads the live
// state, so an update can leave at once, ahead of the orders of the same commit.
import type { NamedService, NetworkEntry, NetworkSettings, NetworkUpdate } from '../../api/network/link.js';
import { same } from '../../manifest/manifest.js';
import { Task_State } from '../../model/schemas.js';
import { ownerOf } from '../apps/process-guids.js';
import { cells } from '../cells/cells.js';
import type { Change, DocumentChange, SlotChange } from '../decision.js';
import { Groups } from '../groups.js';
import { routableIn } from '../routing/table.js';
import { copiesIn, type InstanceRecord, type TaskRecord } from '../state/records.js';
import type { State } from '../state/state.js';
import { MEMBER_TABLES, Members } from './members.js';
import { namedServices } from './services.js';

interface Follower {
  readonly cellId: string;
  /** The services that it has been told of. */
  readonly services: Set<string>;
  pending: NetworkEntry[];
  settings?: NetworkSettings;
  /** Of its last update. */
  serial: number;
  /** The services that concern it may have changed. */
  isStale: boolean;
}

function instanceEntry(service: string, copy: InstanceRecord): NetworkEntry {
  const { address: host = '', instanceAddress = '', ports = [] } = copy.message.actualLrpNetInfo ?? {};
  const address = instanceAddress === '' || instanceAddress === host ? undefined : instanceAddress;
  const pairs = ports.map(({ containerPort, hostPort }): [number, number] => [containerPort, hostPort]);
  return { of: 'instance', key: copy.instanceGuid, value: { service, host, address, ports: pairs } };
}

function isSameEntry(service: string, a: InstanceRecord, b: InstanceRecord): boolean {
  return a === b || JSON.stringify(instanceEntry(service, a)) === JSON.stringify(instanceEntry(service, b));
}

export class NetworkFeed {
  readonly #members = new Members();
  readonly #services = new Map<string, NamedService>();
  /** By app, the services that it may call. */
  readonly #callable = new Groups<string>();
  /** By service, its healthy instances. */
  readonly #healthy = new Map<string, Map<string, InstanceRecord>>();
  /** By `APP CELL`, the ids of that app's containers there. */
  readonly #work = new Groups<string>();
  readonly #appsOnCell = new Groups<string>();
  readonly #cellsOfApp = new Groups<string>();

  readonly #followers = new Map<string, Follower>();
  readonly #followersOf = new Groups<Follower>();
  readonly #due = new Set<Follower>();
  /** By instance, the cells that may still send it calls, each with the serial of the update that will end that. */
  readonly #withdrawn = new Map<string, { service: string; waiting: Map<string, number> }>();

  constructor(state: State) {
    for (const table of [...MEMBER_TABLES, namedServices])
      for (const [key, after] of table.all(state)) this.notice({ kind: 'document', table, key, after });
    const stopping: [string, InstanceRecord][] = [];
    for (const [processGuid, { slots }] of state.processes) {
      const owner = ownerOf(processGuid);
      for (const [index, after] of owner ? slots : []) {
        this.notice({ kind: 'slot', processGuid, index, before: {}, after });
        for (const copy of copiesIn(after)) if (copy.stopping) stopping.push([`${owner!.app}/${owner!.name}`, copy]);
      }
    }
    for (const task of state.tasks.values()) this.#noticeTask(task, true);
    // The last server may not have told the cells.
    for (const [service, { instanceGuid }] of stopping) this.#withdraw(service, instanceGuid);
  }

  follow(cellId: string): void {
    const follower = { cellId, services: new Set<string>(), pending: [], serial: 0, isStale: true };
    this.#followers.set(cellId, follower);
    this.#due.add(follower);
    for (const { waiting } of this.#withdrawn.values()) if (waiting.has(cellId)) waiting.set(cellId, 1);
  }

  unfollow(cellId: string): void {
    const follower = this.#followers.get(cellId);
    if (!follower) return;
    for (const service of follower.services) this.#followersOf.delete(service, follower);
    this.#followers.delete(cellId);
    this.#due.delete(follower);
  }

  /** Takes each committed change. */
  notice(change: Change): void {
    if (change.kind === 'slot') return this.#noticeSlot(change);
    if (change.kind === 'task') {
      this.#noticeTask(change.before, false);
      this.#noticeTask(change.after, true);
    } else if (namedServices.owns(change)) this.#noticeService(change);
    else if (change.kind === 'document' && MEMBER_TABLES.some((table) => table.owns(change))) {
      const entries = this.#members.notice(change);
      const isAboutOneCell = cells.owns(change) && entries.length === 0;
      if (!isAboutOneCell) this.#tellAll(entries);
      if (cells.owns(change) && !this.#members.isFollower(change.key)) this.applied(change.key, Infinity);
    }
  }

  takeUpdates(): [cellId: string, update: NetworkUpdate][] {
    const updates: [string, NetworkUpdate][] = [];
    for (const follower of this.#due) {
      const settings = this.#members.settingsFor(follower.cellId);
      if (!settings) continue;
      this.#due.delete(follower);
      const whole = follower.serial === 0;
      if (whole) follower.pending = [...this.#members.entries(), ...this.#privatePorts()];
      if (!same(settings, follower.settings)) follower.pending.push({ of: 'settings', value: settings });
      if (follower.isStale) this.#review(follower);
      const { cellId, pending: entries } = follower;
      Object.assign(follower, { settings, pending: [], isStale: false });
      if (entries.length > 0) updates.push([cellId, { kind: 'network', serial: ++follower.serial, whole, entries }]);
    }
    return updates;
  }

  applied(cellId: string, serial: number): void {
    for (const [id, { waiting }] of this.#withdrawn) {
      if (waiting.get(cellId)! <= serial && waiting.delete(cellId) && waiting.size === 0) this.#withdrawn.delete(id);
    }
  }

  /** Whether some cell may still send new calls to an instance that is no longer healthy. */
  mayUse(instanceGuid: string): boolean {
    return this.#withdrawn.has(instanceGuid);
  }

  /** Whether such an instance may have calls, and new ones have somewhere else to go while it finishes those. */
  isWorthDraining(instanceGuid: string): boolean {
    return this.#healthy.has(this.#withdrawn.get(instanceGuid)?.service ?? '');
  }

  #noticeSlot({ processGuid, before, after }: SlotChange): void {
    const owner = ownerOf(processGuid);
    if (!owner) return;
    const service = `${owner.app}/${owner.name}`;
    const isIn = (copies: InstanceRecord[], { instanceGuid }: InstanceRecord): boolean =>
      copies.some((copy) => copy.instanceGuid === instanceGuid);
    for (const copy of copiesIn(after)) this.#noteWork(owner.app, copy.cellId, copy.instanceGuid, true);
    for (const copy of copiesIn(before))
      if (!isIn(copiesIn(after), copy)) this.#noteWork(owner.app, copy.cellId, copy.instanceGuid, false);

    const healthy = this.#healthy.get(service) ?? new Map<string, InstanceRecord>();
    const now = routableIn(after);
    for (const copy of now) {
      const known = healthy.get(copy.instanceGuid);
      if (known && isSameEntry(service, known, copy)) continue;
      healthy.set(copy.instanceGuid, copy);
      this.#withdrawn.delete(copy.instanceGuid);
      this.#tell(service, () => instanceEntry(service, copy));
    }
    for (const { instanceGuid } of routableIn(before).filter((copy) => !isIn(now, copy))) {
      healthy.delete(instanceGuid);
      this.#tell(service, () => ({ of: 'instance', key: instanceGuid }));
      this.#withdraw(service, instanceGuid);
    }
    if (healthy.size > 0) this.#healthy.set(service, healthy);
    else this.#healthy.delete(service);
  }

  #noticeTask(task: TaskRecord | undefined, isThere: boolean): void {
    const app = task?.state === Task_State.Running && task.policy?.owner?.app;
    if (app) this.#noteWork(app, task.cellId, task.taskGuid, isThere);
  }

  #noteWork(app: string, cellId: string, id: string, isThere: boolean): void {
    if (cellId === '') return;
    const key = `${app} ${cellId}`;
    const had = this.#work.of(key).size > 0;
    this.#work.put(key, id, isThere);
    const has = this.#work.of(key).size > 0;
    if (had === has) return;
    this.#appsOnCell.put(cellId, app, has);
    this.#cellsOfApp.put(app, cellId, has);
    this.#markStale(cellId);
  }

  #noticeService({ key, after }: DocumentChange<NamedService>): void {
    const before = this.#services.get(key);
    if (after) this.#services.set(key, after);
    else this.#services.delete(key);
    for (const [service, isThere] of [[before, false] as const, [after, true] as const]) {
      for (const app of service ? [service.app, ...service.allow] : []) {
        this.#callable.put(app, key, isThere);
        for (const cellId of this.#cellsOfApp.of(app)) this.#markStale(cellId);
      }
    }
    if (after) this.#tell(key, () => ({ of: 'service', key, value: after }));
    const [was, is] = [before?.privatePorts ?? [], after?.privatePorts ?? []];
    if (same(was, is)) return;
    this.#tellAll([
      ...was.map((port) => ({ of: 'private-port', key: port }) as const),
      ...is.map((port) => ({ of: 'private-port', key: port, value: true }) as const),
    ]);
  }

  #privatePorts(): NetworkEntry[] {
    const ports = [...this.#services.values()].flatMap(({ privatePorts }) => privatePorts);
    return ports.map((key) => ({ of: 'private-port', key, value: true }));
  }

  /** Those that have no link now keep their rules, so they are waited for too. */
  #withdraw(service: string, instanceGuid: string): void {
    const { app, allow = [] } = this.#services.get(service) ?? {};
    const waiting = new Map<string, number>();
    for (const cellId of app === undefined ? [] : [app, ...allow].flatMap((one) => [...this.#cellsOfApp.of(one)])) {
      const follower = this.#followers.get(cellId);
      const mayKnow = follower
        ? follower.serial === 0 || follower.services.has(service)
        : this.#members.isFollower(cellId);
      if (mayKnow) waiting.set(cellId, (follower?.serial ?? 0) + 1);
    }
    if (waiting.size > 0) this.#withdrawn.set(instanceGuid, { service, waiting });
  }

  /** Makes the services that it knows those that its apps may call. */
  #review(follower: Follower): void {
    const { cellId, services, pending } = follower;
    const wanted = new Set([...this.#appsOnCell.of(cellId)].flatMap((app) => [...this.#callable.of(app)]));
    for (const key of [...services].filter((one) => !wanted.has(one))) {
      services.delete(key);
      this.#followersOf.delete(key, follower);
      pending.push({ of: 'service', key });
    }
    for (const key of [...wanted].filter((one) => !services.has(one))) {
      services.add(key);
      this.#followersOf.add(key, follower);
      pending.push({ of: 'service', key, value: this.#services.get(key) });
      for (const copy of this.#healthy.get(key)?.values() ?? []) pending.push(instanceEntry(key, copy));
    }
  }

  #markStale(cellId: string): void {
    const follower = this.#followers.get(cellId);
    if (!follower) return;
    follower.isStale = true;
    this.#due.add(follower);
  }

  #tell(service: string, make: () => NetworkEntry): void {
    let entry: NetworkEntry | undefined;
    for (const follower of this.#followersOf.of(service)) {
      follower.pending.push((entry ??= make()));
      this.#due.add(follower);
    }
  }

  #tellAll(entries: readonly NetworkEntry[]): void {
    for (const follower of this.#followers.values()) {
      if (follower.serial > 0) follower.pending.push(...entries);
      this.#due.add(follower);
    }
  }
}
