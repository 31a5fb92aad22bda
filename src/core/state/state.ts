import { Task_State } from '../../model/schemas.js';
import { type Change, inverseOf, type SlotChange, type TaskChange } from './change.js';
import { IndexEntries, type NamesOf } from './index-entries.js';
import { Ledger } from './ledger.js';
import { type DesiredRecord, type InstanceState, PRESENCES, type Slot, type TaskRecord } from './records.js';

/** How many of an LRP's ordinary instances are in each state, and how many of the running ones take traffic. */
export type Tally = Record<InstanceState | 'routable', number>;

/** The instances of one process guid, which need not be desired. */
export interface Process {
  readonly slots: ReadonlyMap<number, Slot>;
  readonly tally: Readonly<Tally>;
}

const emptyTally = (): Tally => ({ UNCLAIMED: 0, CLAIMED: 0, RUNNING: 0, CRASHED: 0, routable: 0 });
/** Stands for the desired LRPs where the name of a table is asked for. */
export const DESIRED_LRPS = 'desired-lrp';

const EMPTY_SLOT: Slot = {};
const EMPTY_PROCESS: Process = { slots: new Map(), tally: emptyTally() };
const EMPTY_LEDGER = new Ledger();
const NO_DOCUMENTS: ReadonlyMap<string, unknown> = new Map();

function replace<Value>(
  map: Map<string, Value>,
  key: string,
  before: Value | undefined,
  after: Value | undefined,
): void {
  if (map.get(key) !== before) throw new Error(`a decision about "${key}" was based on a record that has changed`);
  if (after === undefined) map.delete(key);
  else map.set(key, after);
}

/** Everything that a cluster knows, with its indexes. Decisions read it; only `apply` changes it. */
export class State {
  readonly #desired = new Map<string, DesiredRecord>();
  readonly #processes = new Map<string, { slots: Map<number, Slot>; tally: Tally; copiedAt: number }>();
  /** How many snapshots have been taken. A process whose `copiedAt` is less shares its slots with one. */
  #snapshots = 0;
  readonly #tasks = new Map<string, TaskRecord>();
  readonly #ledgers = new Map<string, Ledger>();
  readonly #documents = new Map<string, Map<string, unknown>>();
  /** By table, and then by the function that defines each. */
  readonly #indexes = new Map<string, Map<unknown, IndexEntries<unknown>>>();

  readonly desired: ReadonlyMap<string, DesiredRecord> = this.#desired;
  readonly processes: ReadonlyMap<string, Process> = this.#processes;
  readonly tasks: ReadonlyMap<string, TaskRecord> = this.#tasks;

  process(processGuid: string): Process {
    return this.#processes.get(processGuid) ?? EMPTY_PROCESS;
  }

  slot(processGuid: string, index: number): Slot {
    return this.#processes.get(processGuid)?.slots.get(index) ?? EMPTY_SLOT;
  }

  /** The slots of each process, in maps that no later change touches. It costs far less than a look at each slot. */
  snapshotOfSlots(): Process['slots'][] {
    this.#snapshots++;
    const snapshot: Process['slots'][] = [];
    for (const { slots } of this.#processes.values()) snapshot.push(slots);
    return snapshot;
  }

  ledger(cellId: string): Readonly<Ledger> {
    return this.#ledgers.get(cellId) ?? EMPTY_LEDGER;
  }

  /** Read these through a `Table`, which knows their type. */
  documents(table: string): ReadonlyMap<string, unknown> {
    return this.#documents.get(table) ?? NO_DOCUMENTS;
  }

  /** An index is built when it is first read, so one that a cluster never needs costs it nothing. */
  index<Value>(table: string, namesOf: NamesOf<Value>): Pick<IndexEntries<Value>, 'get'> {
    if (!this.#indexes.has(table)) this.#indexes.set(table, new Map());
    const indexes = this.#indexes.get(table)!;
    if (!indexes.has(namesOf)) {
      const records = table === DESIRED_LRPS ? this.#desired : this.documents(table);
      indexes.set(namesOf, new IndexEntries(namesOf as NamesOf<unknown>, records));
    }
    return indexes.get(namesOf) as IndexEntries<Value>;
  }

  /** Applies all of them, and then runs `finish`. If any of that throws, the state is left as it was. */
  applyAll<Result>(changes: readonly Change[], finish: () => Result): Result {
    let applied = 0;
    try {
      for (; applied < changes.length; applied++) this.apply(changes[applied]!);
      return finish();
    } catch (error) {
      while (applied-- > 0) this.apply(inverseOf(changes[applied]!));
      throw error;
    }
  }

  apply(change: Change): void {
    switch (change.kind) {
      case 'desired':
        return this.#replace(DESIRED_LRPS, this.#desired, (change.after ?? change.before)!.processGuid, change);
      case 'slot':
        return this.#applySlot(change);
      case 'task':
        return this.#applyTask(change);
      case 'document': {
        const { name } = change.table;
        if (!this.#documents.has(name)) this.#documents.set(name, new Map());
        return this.#replace(name, this.#documents.get(name)!, change.key, change);
      }
    }
  }

  #replace<Value>(
    table: string,
    map: Map<string, Value>,
    key: string,
    change: { before?: Value; after?: Value },
  ): void {
    const { before, after } = change;
    replace(map, key, before, after);
    try {
      for (const index of this.#indexes.get(table)?.values() ?? []) index.replace(key, before, after);
    } catch (error) {
      // They are built again when they are next read.
      this.#indexes.delete(table);
      replace(map, key, after, before);
      throw error;
    }
  }

  #applySlot({ processGuid, index, before, after }: SlotChange): void {
    const held = this.slot(processGuid, index);
    if (PRESENCES.some((presence) => held[presence] !== before[presence])) {
      throw new Error(`a decision about "${processGuid}" was based on an instance that has changed`);
    }
    let process = this.#processes.get(processGuid);
    if (!process)
      this.#processes.set(
        processGuid,
        (process = { slots: new Map(), tally: emptyTally(), copiedAt: this.#snapshots }),
      );
    if (process.copiedAt < this.#snapshots)
      [process.slots, process.copiedAt] = [new Map(process.slots), this.#snapshots];
    this.#count(before, process.tally, -1);
    this.#count(after, process.tally, 1);
    if (after.ordinary || after.evacuating || after.suspect) process.slots.set(index, after);
    else process.slots.delete(index);
    if (process.slots.size === 0) this.#processes.delete(processGuid);
  }

  #count(slot: Slot, tally: Tally, sign: 1 | -1): void {
    if (slot.ordinary) tally[slot.ordinary.state] += sign;
    if (slot.ordinary?.routable) tally.routable += sign;
    for (const presence of PRESENCES) {
      const copy = slot[presence];
      if (copy?.cellId) this.#book(copy.cellId, (ledger) => ledger.countInstance(copy, sign));
    }
  }

  #applyTask({ before, after }: TaskChange): void {
    replace(this.#tasks, (after ?? before)!.taskGuid, before, after);
    if (before?.state === Task_State.Running) this.#book(before.cellId, (ledger) => ledger.countTask(before, -1));
    if (after?.state === Task_State.Running) this.#book(after.cellId, (ledger) => ledger.countTask(after, 1));
  }

  #book(cellId: string, entry: (ledger: Ledger) => void): void {
    let ledger = this.#ledgers.get(cellId);
    if (!ledger) this.#ledgers.set(cellId, (ledger = new Ledger()));
    entry(ledger);
    if (ledger.usage.containers === 0) this.#ledgers.delete(cellId);
  }
}
