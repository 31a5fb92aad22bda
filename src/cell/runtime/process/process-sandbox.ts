import { existsSync, type FSWatcher, rmSync, statSync, watch } from 'node:fs';
import { join, resolve } from 'node:path';
import type { Readable } from 'node:stream';
import type { InstanceNetwork } from '../../../api/link.js';
import { type CancelTimer, type Clock, every, sleep } from '../../../platform/clock.js';
import { findProgram, isExecutable, searchPath } from '../../programs.js';
import { never, within } from '../../waiting.js';
import type { OutputSink, Process, ProcessSpec, Sandbox } from '../runtime.js';
import * as files from './files.js';
import type { Leftovers } from './leftovers.js';
import { send } from './proc.js';
import type { Launch, Launcher } from './shim.js';
import { ShimmedProcess } from './shimmed-process.js';
import { listFiles } from './spool.js';
import type { User, Users } from './users.js';

const CHECK_MS = 2000;
const UNWATCHED_POLL_MS = 50;
const GRACE_POLL_MS = 20;
const KILL_WAIT_MS = 2000;
const DRAIN_WAIT_MS = 2000;
const TRANSIENT = '_';
const INHERITED_VARIABLES = ['LANG', 'LC_ALL', 'TZ'];
const NO_OUTPUT: OutputSink = { resumeAfter: {}, write() {}, skipped() {} };

export interface Saved {
  bootId: string;
  mark: string;
  ports: InstanceNetwork['ports'];
  /** Whose the home is. */
  owner: string;
}

export interface Surroundings {
  address: string;
  bootId: string;
  clock: Clock;
  launcher: Launcher;
  leftovers: Leftovers;
  users: Users;
}

/** A folder, some host ports, and the processes that bear one mark. */
export class ProcessSandbox implements Sandbox {
  readonly network: InstanceNetwork;
  readonly interrupted: boolean;
  readonly #processes = new Map<string, ShimmedProcess>();
  readonly #signalledGroups = new Set<number | undefined>();
  readonly #timers: CancelTimer[] = [];
  #watcher: FSWatcher | undefined;
  #closed = false;

  constructor(
    readonly saved: Saved,
    private readonly folders: { home: string; shims: string },
    private readonly around: Surroundings,
  ) {
    this.network = { address: around.address, instanceAddress: around.address, ports: saved.ports };
    this.interrupted = saved.bootId !== around.bootId;
    this.#watch();
  }

  locate(containerPort: number): { host: string; port: number } {
    const mapping = this.saved.ports.find((port) => port.containerPort === containerPort);
    return { host: this.around.address, port: mapping?.hostPort ?? containerPort };
  }

  hasProcess(name: string): boolean {
    return existsSync(join(this.folders.shims, `${name}~state`));
  }

  async start(spec: ProcessSpec): Promise<Process> {
    const name = spec.transient ? TRANSIENT + spec.name : spec.name;
    const launch = this.hasProcess(name) ? undefined : await this.#prepare(name, spec);
    if (this.#closed) return never();
    const process = this.#track(name, spec.output, launch && (() => this.around.launcher.launch(launch)));
    await process.started;
    return process;
  }

  /** Kills the transient processes of an earlier run of the cell. */
  dropTransients(): void {
    for (const file of listFiles(this.folders.shims)) {
      if (!file.startsWith(TRANSIENT) || !file.endsWith('~state')) continue;
      const process = this.#track(file.slice(0, -'~state'.length), NO_OUTPUT);
      process.started.then(() => process.signal('SIGKILL')).catch(() => {});
    }
  }

  async copyIn(folder: string, to: string, user: string): Promise<void> {
    return files.copyIn(folder, this.#resolve(to), await this.#otherUser(user));
  }

  async writeFile(path: string, content: string, user: string): Promise<void> {
    return files.writeFile(this.#resolve(path), content, await this.#otherUser(user));
  }

  async readFile(path: string, user = this.saved.owner): Promise<Readable> {
    return files.readFile(this.#resolve(path), await this.#otherUser(user));
  }

  async endProcesses(grace?: { signal: NodeJS.Signals; waitMs: number }): Promise<void> {
    if (!this.interrupted) {
      if (!grace || !(await this.#askLeftovers(grace))) await this.#killLeftovers();
    }
    const processes = [...this.#processes.values()];
    const drained = Promise.all(processes.map((process) => process.drained));
    await within(this.around.clock, DRAIN_WAIT_MS, drained);
    // Something out of reach still holds a pipe, or a shim was killed.
    for (const process of processes) process.abandon();
    await drained;
  }

  close(): void {
    this.#closed = true;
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
    this.#timers.push(every(this.around.clock, CHECK_MS, forEach(check)));
    try {
      this.#watcher = watch(this.folders.shims, (_, file) => {
        const [name = '', kind] = file?.split('~') ?? [];
        if (kind === 'state') this.#processes.get(name)?.readState();
        else this.#processes.get(name)?.readOutput();
      }).on('error', () => {});
    } catch {
      // The machine is out of inotify watches.
      this.#timers.push(every(this.around.clock, UNWATCHED_POLL_MS, forEach(read)));
    }
  }

  #track(name: string, output: OutputSink, launch?: () => void): ShimmedProcess {
    const process = new ShimmedProcess(this.folders.shims, name, output, launch);
    launch?.();
    this.#processes.set(name, process);
    void process.drained.then(() => this.#untrack(name, process)).catch(() => {});
    if (this.interrupted) {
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
    if (!name.startsWith(TRANSIENT)) return void this.#signalledGroups.add(process.signalledGroup);
    for (const file of listFiles(this.folders.shims)) {
      if (file.startsWith(`${name}~`)) rmSync(join(this.folders.shims, file), { force: true });
    }
  }

  async #prepare(name: string, spec: ProcessSpec): Promise<Launch> {
    if (this.interrupted) throw new Error('the machine restarted');
    const user = await this.around.users.resolve(spec.user);
    const dir = this.#resolve(spec.dir);
    if (!statSync(dir, { throwIfNoEntry: false })?.isDirectory()) throw new Error(`no such folder: ${spec.dir}`);
    const env = this.#environment(spec, user);
    checkProgram(spec.path, dir, env.get('PATH')!);
    return {
      files: join(this.folders.shims, name),
      command: [spec.path.startsWith('-') ? resolve(dir, spec.path) : spec.path, ...spec.args],
      dir,
      env,
      user: user === this.around.users.own ? undefined : user,
      openFiles: spec.openFiles,
      mark: this.saved.mark,
    };
  }

  #environment(spec: ProcessSpec, user: User): Map<string, string> {
    const env = new Map(Object.entries({ PATH: searchPath(), HOME: this.folders.home, USER: user.name }));
    for (const name of INHERITED_VARIABLES) if (process.env[name]) env.set(name, process.env[name]);
    for (const [name, value] of spec.env) {
      if (name === '' || name.includes('=')) throw new Error(`"${name}" cannot name an environment variable`);
      env.set(name, value);
    }
    const [first] = this.saved.ports;
    return first ? env.set('PORT', String(first.hostPort)) : env;
  }

  /** Resolves to whether they all left in time. */
  async #askLeftovers({ signal, waitMs }: { signal: NodeJS.Signals; waitMs: number }): Promise<boolean> {
    const { clock, leftovers } = this.around;
    const deadlineMs = clock.monotonicMs() + waitMs;
    for (const process of this.#processes.values()) this.#signalledGroups.add(process.signalledGroup);
    for (let round = 0; ; round++) {
      const { live, vanished } = await leftovers.find(this.saved.mark);
      if (this.#closed) return never();
      if (live.length + vanished === 0) return true;
      // A second signal often means "hurry", so a group that has had one gets no other.
      if (round === 0) for (const { pid, group } of live) if (!this.#signalledGroups.has(group)) send(pid, signal);
      if (clock.monotonicMs() >= deadlineMs) return false;
      if (live.length > 0) await sleep(clock, GRACE_POLL_MS);
    }
  }

  async #killLeftovers(): Promise<void> {
    const { clock, leftovers } = this.around;
    const deadlineMs = clock.monotonicMs() + KILL_WAIT_MS;
    for (const process of this.#processes.values()) process.signal('SIGKILL');
    for (let round = 0; ; round++) {
      const { live, vanished } = await leftovers.find(this.saved.mark);
      if (this.#closed) return never();
      for (const { pid } of live) send(pid, 'SIGKILL');
      if (live.length + vanished === 0 || clock.monotonicMs() >= deadlineMs) return;
      // Most are gone by the next look. One that is stuck in the kernel is not worth a busy loop.
      if (round >= 10) await sleep(clock, GRACE_POLL_MS);
    }
  }

  #resolve(path: string): string {
    return resolve(this.folders.home, path);
  }

  async #otherUser(name: string): Promise<User | undefined> {
    const user = await this.around.users.resolve(name);
    return user === this.around.users.own ? undefined : user;
  }
}

/** A shim could only say 126 or 127, which a program may also exit with. */
function checkProgram(path: string, dir: string, searched: string): void {
  if (!path.includes('/')) {
    if (!findProgram(path, searched, dir)) throw new Error(`${path}: no such program on PATH`);
  } else if (!isExecutable(resolve(dir, path))) {
    throw new Error(`${path}: ${existsSync(resolve(dir, path)) ? 'not an executable file' : 'no such file'}`);
  }
}
