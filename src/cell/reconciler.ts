// Orders in, reports out. It has no I/O of its own, so a simulator can give it a clock, a link and containers.
import {
  type CellCondition,
  type CellDescription,
  type FromCell,
  LINK_VERSION,
  type Report,
  type Subject,
  type ToCell,
} from '../api/link.js';
import { type CancelTimer, type Clock, every } from '../platform/clock.js';
import type { VolumeAgent } from './volumes/agent.js';
import { deferred, within } from './waiting.js';

const INVENTORY_MS = 30_000;
const FORGET_WAIT_MS = 3000;
/** The server gives routers 20 s to let go of an instance. */
const RETIRE_WAIT_MS = 25_000;
const SHUTDOWN_REASON = 'the cell was shut down';

export interface RunOrder {
  id: string;
  subject: Subject;
  /** In base64. */
  definition: string;
}

export interface Container {
  readonly report: Report;
  /** Sets it going. `changed` is called after each change of `report`, and never during this call. */
  begin(changed: () => void): void;
  /** Harmless if it is stopping or has completed. */
  stop(reason: string): void;
  /** Only for one that has reported that it is `failing`. */
  unrouted?(): void;
  /** Drops a completed container's record. */
  forget(): void;
}

/** The server's note of how far its store had got. */
export interface KeptMark {
  read(): string | undefined;
  write(mark: string): void;
}

/** By the id of a container, kept for as long as that runs. */
export interface StopRanks {
  get(id: string): number;
  set(id: string, rank: number): void;
}

export interface ReconcilerOptions {
  cell: CellDescription;
  clock: Clock;
  /** What earlier runs of the cell left. */
  adopted: readonly Container[];
  create(order: RunOrder): Container;
  mark: KeptMark;
  stopRanks?: StopRanks;
  condition?: { readonly current: CellCondition; watch(changed: () => void): void };
  volumes?: VolumeAgent;
}

export type Order = Extract<ToCell, { kind: 'run' | 'stop' | 'unrouted' | 'forget' | 'mark' | 'volume-orders' }>;

export class Reconciler {
  readonly #containers = new Map<string, Container>();
  /** Told to forget before they had completed. */
  readonly #unwanted = new Set<string>();
  readonly #stopInventory: CancelTimer;
  #send: ((message: FromCell) => void) | undefined;
  #leaving = false;
  #onChange: (() => void) | undefined;

  constructor(private readonly options: ReconcilerOptions) {
    const { condition } = options;
    condition?.watch(() => this.#send?.({ kind: 'condition', condition: condition.current }));
    for (const container of options.adopted) this.#hold(container);
    this.#stopInventory = every(options.clock, INVENTORY_MS, () =>
      this.#send?.({ kind: 'inventory', containers: this.#reports() }),
    );
  }

  linked(send: (message: FromCell) => void): void {
    this.#send = send;
    const { cell, mark, condition, volumes } = this.options;
    send({
      kind: 'hello',
      version: LINK_VERSION,
      cell,
      containers: this.#reports(),
      mark: mark.read(),
      condition: condition?.current,
      volumes: volumes?.copies(),
    });
    volumes?.linked(send);
    if (this.#leaving) send({ kind: 'leaving' });
  }

  unlinked(): void {
    this.#send = undefined;
    this.options.volumes?.unlinked();
    this.#onChange?.();
  }

  snapshot(): { linked: boolean; reports: Report[] } {
    return { linked: this.#send !== undefined, reports: this.#reports() };
  }

  obey(order: Order): void {
    if (order.kind === 'mark') return this.options.mark.write(order.mark);
    if (order.kind === 'volume-orders') return this.options.volumes?.obey(order);
    const container = this.#containers.get(order.id);
    if (order.kind === 'run') {
      if (container) return;
      if (this.#leaving) this.#decline(order);
      else this.#hold(this.options.create(order));
      if (order.stopRank) this.rank({ [order.id]: order.stopRank });
    } else if (order.kind === 'stop') {
      container?.stop('it was stopped');
    } else if (order.kind === 'unrouted') {
      container?.unrouted?.();
    } else if (container?.report.state === 'completed') {
      this.#forget(container);
    } else if (container) {
      this.#unwanted.add(order.id);
      container.stop('it was stopped');
    }
  }

  rank(stopRanks: Record<string, number>): void {
    for (const [id, rank] of Object.entries(stopRanks)) this.options.stopRanks?.set(id, rank);
  }

  /** Says so, and takes no more work. */
  leave(): void {
    this.#leaving = true;
    this.#stopInventory();
    this.#send?.({ kind: 'leaving' });
  }

  /**
   * For a shutdown: tasks, then instances from the highest rank down.
   * Each leaves routing only in its turn, since those before it may reach it through a router.
   */
  async stopInTurn(): Promise<void> {
    const hasEnded = ({ report }: Container): boolean => report.state === 'completed';
    const rankOf = ({ report }: Container): number =>
      report.subject.kind === 'task' ? Infinity : (this.options.stopRanks?.get(report.id) ?? 0);
    for (;;) {
      const live = [...this.#containers.values()].filter((container) => !hasEnded(container));
      if (live.length === 0) return;
      const highest = Math.max(...live.map(rankOf));
      const turn = live.filter((container) => rankOf(container) === highest);
      for (const container of turn) {
        const { id, subject, state } = container.report;
        if (state === 'running' && subject.kind === 'instance') this.#send?.({ kind: 'retire', id, subject });
        else container.stop(SHUTDOWN_REASON);
      }
      const retired = this.#until(() => !this.#send || turn.every(hasEnded));
      await within(this.options.clock, RETIRE_WAIT_MS, retired);
      for (const container of turn) container.stop(SHUTDOWN_REASON);
      await this.#until(() => turn.every(hasEnded));
    }
  }

  /** Resolves once all containers have ended and the server has taken note, or has had its time to. */
  async stopEverything(): Promise<void> {
    for (const container of [...this.#containers.values()]) container.stop(SHUTDOWN_REASON);
    await this.#until(() => this.#reports().every(({ state }) => state === 'completed'));
    const forgotten = this.#until(() => this.#containers.size === 0 || !this.#send);
    await within(this.options.clock, FORGET_WAIT_MS, forgotten);
  }

  #hold(container: Container): void {
    this.#containers.set(container.report.id, container);
    container.begin(() => this.#changed(container));
  }

  #changed(container: Container): void {
    const { report } = container;
    if (report.state === 'completed' || report.subject.kind === 'instance') this.#send?.({ kind: 'report', report });
    if (report.state === 'completed' && this.#unwanted.delete(report.id)) this.#forget(container);
    this.#onChange?.();
  }

  #forget(container: Container): void {
    this.#containers.delete(container.report.id);
    container.forget();
    this.#onChange?.();
  }

  /** The order crossed our `leaving`. Nothing of it ran, so it can go elsewhere at once. */
  #decline({ id, subject }: RunOrder): void {
    const stopped = subject.kind === 'instance';
    const outcome = { failed: true, reason: SHUTDOWN_REASON, retryable: true, stopped, result: '', lastLines: [] };
    const report: Report = { id, subject, state: 'completed', outcome };
    this.#containers.set(id, { report, begin() {}, stop() {}, forget() {} });
    this.#send?.({ kind: 'report', report });
  }

  #until(condition: () => boolean): Promise<void> {
    const met = deferred();
    this.#onChange = () => {
      if (condition()) met.resolve();
    };
    this.#onChange();
    return met.promise;
  }

  #reports(): Report[] {
    return [...this.#containers.values()].map(({ report }) => report);
  }
}
