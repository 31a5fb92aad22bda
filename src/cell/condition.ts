import { join } from 'node:path';
import { diskLevel, hasMoved } from '../api/disk.js';
import type { CellCondition } from '../api/link.js';
import { readTakenPorts, watchTakenPorts } from '../client/watch-ports.js';
import { type Clock, every } from '../platform/clock.js';
import { diskSpaceOf, isDiskFullError } from '../platform/disk-space.js';
import { causeOf, codeOf } from '../platform/errors.js';
import { probeWrite } from '../platform/files.js';
import type { Logger } from '../platform/logger.js';
import { CellFault } from './runtime/runtime.js';

const LOOK_MS = 1000;
const FIRST_REST_MS = 4000;
const LONGEST_REST_MS = 60_000;
/** If the next failure comes within this time, the cell refuses work for twice as long as after the last one. */
const CALM_MS = 5 * 60_000;
const DISK_FULL = 'its disk is full';
const MACHINE_ERRORS = new Set<unknown>(['EROFS', 'EIO', 'EMFILE', 'ENFILE', 'ENOMEM', 'EAGAIN']);

/** What is wrong with the machine, if that is the cause of this error. */
export function faultBehind(error: unknown): string | undefined {
  if (isDiskFullError(error)) return 'its disk has too little room';
  if (error instanceof CellFault || MACHINE_ERRORS.has(codeOf(error))) return causeOf(error);
  return error instanceof Error ? faultBehind(error.cause) : undefined;
}

/** Watches the cell's disk and its machine's ports, and knows whether the cell can create work. */
export class Condition {
  #current: CellCondition = {};
  #failure: { fault: string; atMs: number; restMs: number } | undefined;
  #changed = (): void => {};

  constructor(private readonly parts: { folder: string; clock: Clock; logger: Logger; makeRoom(): void }) {
    this.#look();
    every(parts.clock, LOOK_MS, () => this.#look());
  }

  /** Resolves after the first look, which the server must hear of before it gives out a port. */
  async watchPorts(): Promise<void> {
    const note = (takenPorts: number[]): void => {
      this.#current = { ...this.#current, takenPorts };
      this.#changed();
    };
    const atFirst = await readTakenPorts();
    if (atFirst.length > 0) note(atFirst);
    watchTakenPorts(this.parts.clock, note, atFirst);
  }

  get current(): CellCondition {
    return this.#current;
  }

  watch(changed: () => void): void {
    this.#changed = changed;
  }

  /** Why nothing could be written just now, if so. */
  whyUnwritable(): string | undefined {
    const { folder } = this.parts;
    try {
      if (diskLevel(diskSpaceOf(folder)) === 'full') return DISK_FULL;
      probeWrite(join(folder, '.probe'));
      return undefined;
    } catch (error) {
      return isDiskFullError(error) ? DISK_FULL : `its data folder cannot be written: ${causeOf(error)}`;
    }
  }

  /**
   * Work could not be created. The cell rests for a while even if its disk seems fine again, since the room may be only
   * what that work gave back, and the work would return at once.
   */
  failed(fault: string): void {
    const [last, atMs] = [this.#failure, this.parts.clock.monotonicMs()];
    if (this.#restingFrom() !== undefined) return;
    const restMs = last && atMs - last.atMs < CALM_MS ? Math.min(2 * last.restMs, LONGEST_REST_MS) : FIRST_REST_MS;
    this.#failure = { fault, atMs, restMs };
    this.#look();
  }

  #restingFrom(): string | undefined {
    const failure = this.#failure;
    return failure && this.parts.clock.monotonicMs() - failure.atMs < failure.restMs ? failure.fault : undefined;
  }

  #look(): void {
    const before = this.#current;
    let { disk } = before;
    try {
      disk = diskSpaceOf(this.parts.folder);
    } catch {
      // The probe says why.
    }
    // Only a cell that may be faulty writes a test file.
    const isSuspect = before.fault !== undefined || (disk && diskLevel(disk) === 'full');
    const fault = (isSuspect ? this.whyUnwritable() : undefined) ?? this.#restingFrom();
    if (fault === before.fault && !(disk && hasMoved(before.disk, disk))) return;
    if (fault === undefined && before.fault !== undefined) this.parts.logger.info({}, 'this cell takes work again');
    else if (fault !== before.fault) this.parts.logger.warn({}, `this cell takes no new work: ${fault}`);
    if (fault !== undefined && before.fault === undefined) this.parts.makeRoom();
    this.#current = { ...before, disk, fault };
    this.#changed();
  }
}
