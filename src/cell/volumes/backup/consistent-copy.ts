// Copies a service's volumes as they are at one moment, as a power cut would leave them.
import { constants, copyFileSync, existsSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { exactSpan } from '../../../api/format.js';
import { type Clock, sleep } from '../../../platform/clock.js';
import type { Running } from '../../container/running.js';
import { PauseTooLong } from '../../pause.js';
import { bytesUsedBy } from '../copy/disk.js';
import { untilSettled } from '../copy/passes.js';
import { TreeReader } from '../copy/tree-reader.js';
import { TreeWriter } from '../copy/tree-writer.js';
import { needRoom, whileRoomLasts } from './room.js';

const HOLDER_WAIT_MS = 60_000;
const HOLDER_POLL_MS = 100;
const ATTEMPTS = 3;

/** The container that holds the volumes. While it is being made or removed, it is not `running`. */
export type Holder = { key: string; running?: Running } | undefined;

export interface CopyOptions {
  /** Each `to` is an empty folder in `scratch`. */
  trees: readonly { from: string; to: string }[];
  scratch: string;
  holder(): Holder;
  pause: { file: string; limitMs: number };
  clock: Clock;
  signal: AbortSignal;
  progress(doneBytes: number, totalBytes: number): void;
}

function hasReflinks(folder: string): boolean {
  const [from, to] = [join(folder, 'reflink-from'), join(folder, 'reflink-to')];
  try {
    writeFileSync(from, Buffer.alloc(8192, 1));
    copyFileSync(from, to, constants.COPYFILE_FICLONE_FORCE);
    return true;
  } catch {
    return false;
  } finally {
    for (const file of [from, to]) if (existsSync(file)) rmSync(file);
  }
}

export async function awaitSteadyHolder({
  holder,
  clock,
  signal,
}: Pick<CopyOptions, 'holder' | 'clock' | 'signal'>): Promise<Holder> {
  for (let waitedMs = 0; waitedMs < HOLDER_WAIT_MS; waitedMs += HOLDER_POLL_MS) {
    const found = holder();
    if (!found || found.running) return found;
    await sleep(clock, HOLDER_POLL_MS, signal);
  }
  throw new Error(`its instance has been starting or stopping for ${exactSpan(HOLDER_WAIT_MS)}`);
}

/** Resolves to the length of the pause, if anything ran. */
export async function copyConsistently(options: CopyOptions): Promise<number | undefined> {
  const { scratch, clock } = options;
  const canClone = hasReflinks(scratch);
  let [doneBytes, totalBytes] = [0, 0];
  const copiers: { reader: TreeReader; writer: TreeWriter }[] = [];
  for (const { from, to } of options.trees) {
    const clone = canClone && statSync(from).dev === statSync(scratch).dev;
    if (!clone) totalBytes += await bytesUsedBy(from);
    copiers.push({ reader: new TreeReader(from, clock, { clone }), writer: new TreeWriter(to) });
  }
  needRoom(scratch, totalBytes, 'a copy of the volumes');

  async function pass(last: boolean, signal: AbortSignal): Promise<void> {
    for (const { reader, writer } of copiers) {
      for await (const change of reader.pass({ last, signal })) {
        await writer.apply(change);
        if (change.kind === 'data')
          options.progress(Math.min(totalBytes, (doneBytes += change.data.length)), totalBytes);
      }
    }
  }

  async function copy(signal: AbortSignal): Promise<number | undefined> {
    for (let attempt = 0; attempt < ATTEMPTS; attempt++) {
      await untilSettled(() => pass(false, signal), clock);
      const holder = await awaitSteadyHolder({ ...options, signal });
      const { running } = holder ?? {};
      const pausedMs = running
        ? await running.pauses.during(running.sandbox, { ...options.pause, clock, signal }, (paused) =>
            pass(true, paused),
          )
        : void (await pass(true, signal));
      // An instance that started meanwhile was not paused.
      if (options.holder()?.key === holder?.key) return pausedMs;
    }
    throw new Error('its instance kept restarting while the volumes were copied');
  }

  try {
    return await whileRoomLasts({ folder: scratch, clock, signal: options.signal }, 'the copy of the volumes', copy);
  } catch (cause) {
    if (!(cause instanceof PauseTooLong)) throw cause;
    const advice = 'Raise backup.max_pause, or save a dump with backup.command';
    throw new Error(
      `copying what had changed took more than the ${exactSpan(options.pause.limitMs)} that it may pause. ${advice}`,
      { cause },
    );
  } finally {
    for (const { writer } of copiers) writer.close();
  }
}
