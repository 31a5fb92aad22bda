import { existsSync, type FSWatcher, rmSync, watch } from 'node:fs';
import { join } from 'node:path';
import { type CancelTimer, type Clock, every } from '../../../platform/clock.js';
import { causeOf } from '../../../platform/errors.js';
import { listFiles, probeWrite } from '../../../platform/files.js';
import { never, within } from '../../waiting.js';
import { CellFault, type OutputSink, type ProcessSpec } from '../runtime.js';
import type { Launcher } from './shim.js';
import { ShimmedProcess } from './shimmed-process.js';

const CHECK_MS = 2000;
const UNWATCHED_POLL_MS = 50;
const DRAIN_WAIT_MS = 2000;
const TRANSIENT = '_';
const NO_OUTPUT: OutputSink = { resumeAfter: {}, write() {}, lost() {} };

export interface ShimFolderOptions {
  clock: Clock;
  launcher: Launcher;
  /** The machine has restarted, so no shim runs. */
  interrupted: boolean;
  /** Given the path of a shim's files up to the first `~`. */
  makeProcess?(files: string, output: OutputSink, launch?: () => void): ShimmedProcess;
}

/** The processes of one sandbox, followed through the folder in which their shims write. */
export class ShimFolder {
  readonly #processes = new Map<string, ShimmedProcess>();
  readonly #signalledGroups = new Set<number | undefined>();
  readonly #timers: CancelTimer[] = [];
  #watcher: FSWatcher | undefined;
  closed = false;

  constructor(
    readonly folder: string,
    private readonly options: ShimFolderOptions,
  ) {
    this.#watch();
  }

  has(name: string): boolean {
    return existsSync(join(this.folder, `${name}~state`));
  }

  /** `prepare` gives the shell script that becomes the process, and is not called for one that was started before. */
  async start(spec: ProcessSpec, prepare: (files: string) => Promise<string>): Promise<ShimmedProcess> {
    const name = spec.transient ? TRANSIENT + spec.name : spec.name;
    const files = join(this.folder, name);
    if (this.options.interrupted && !this.has(name)) throw new Error('the machine restarted');
    if (!this.has(name)) checkRoom(files);
    const script = this.has(name) ? undefined : await prepare(files);
    if (this.closed) return never();
    const { launcher } = this.options;
    const launch = script === undefined ? undefined : () => launcher.launch(files, script, spec.output.backlog);
    const process = this.#track(name, spec.output, launch);
    await process.started;
    return process;
  }

  /** Kills the transient processes of an earlier run of the cell. */
  dropTransients(): void {
    for (const file of listFiles(this.folder)) {
      if (!file.startsWith(TRANSIENT) || !file.endsWith('~state')) continue;
      const process = this.#track(file.slice(0, -'~state'.length), NO_OUTPUT);
      process.started.then(() => process.signal('SIGKILL')).catch(() => {});
    }
  }

  killAll(): void {
    for (const process of this.#processes.values()) process.signal('SIGKILL');
  }

  /** A second signal often means "hurry", so a group that has had one should get no other. */
  wasSignalled(group: number): boolean {
    return this.#signalledGroups.has(group) || [...this.#processes.values()].some((p) => p.signalledGroup === group);
  }

  /** Delivers the last of the output of processes that have ended. */
  async drain(): Promise<void> {
    const processes = [...this.#processes.values()];
    const drained = Promise.all(processes.map((process) => process.drained));
    const wait = (): Promise<unknown> => within(this.options.clock, DRAIN_WAIT_MS, drained);
    await wait();
    // A relay may be waiting for a slow caller, or for room. The last wait lets the shim say that it is done.
    for (let relaying = true; relaying && processes.some((process) => process.isAwaited); await wait()) {
      relaying = processes.some((process) => process.isAwaited && process.hasRelay());
    }
    // Something out of reach still holds a pipe, or a shim was killed.
    for (const process of processes) process.cutOff();
    await drained;
  }

  close(): void {
    this.closed = true;
    this.#watcher?.close();
    for (const cancel of this.#timers) cancel();
    for (const process of this.#processes.values()) process.close();
  }

  #watch(): void {
    const forEach = (visit: (process: ShimmedProcess) => void) => () => this.#processes.forEach(visit);
    const read = (process: ShimmedProcess): void => {
      process.readState();
      process.readOutput();
    };
    const check = (process: ShimmedProcess): void => process.check();
    this.#timers.push(every(this.options.clock, CHECK_MS, forEach(check)));
    try {
      this.#watcher = watch(this.folder, (_, file) => {
        const [name = '', kind] = file?.split('~') ?? [];
        if (kind === 'stdout' || kind === 'stderr') this.#processes.get(name)?.readOutput();
        else this.#processes.get(name)?.readState();
      }).on('error', () => {});
    } catch {
      // The machine is out of inotify watches.
      this.#timers.push(every(this.options.clock, UNWATCHED_POLL_MS, forEach(read)));
    }
  }

  #track(name: string, output: OutputSink, launch?: () => void): ShimmedProcess {
    const files = join(this.folder, name);
    const process = this.options.makeProcess?.(files, output, launch) ?? new ShimmedProcess(files, output, launch);
    launch?.();
    this.#processes.set(name, process);
    void process.drained.then(() => this.#untrack(name, process)).catch(() => {});
    if (this.options.interrupted) {
      process.readState();
      process.abandon();
    } else if (!launch) {
      process.check();
    }
    return process;
  }

  #untrack(name: string, process: ShimmedProcess): void {
    process.close();
    this.#processes.delete(name);
    if (name.startsWith(TRANSIENT)) removeFilesOf(this.folder, name);
    else this.#signalledGroups.add(process.signalledGroup);
  }
}

/** A shim that cannot write has no way to say so, and would be waited for. */
function checkRoom(files: string): void {
  try {
    probeWrite(`${files}~probe`);
  } catch (cause) {
    throw new CellFault(`the cell cannot start a process: ${causeOf(cause)}`, { cause });
  }
}

export function removeFilesOf(folder: string, name: string): void {
  for (const file of listFiles(folder)) if (file.startsWith(`${name}~`)) rmSync(join(folder, file), { force: true });
}
