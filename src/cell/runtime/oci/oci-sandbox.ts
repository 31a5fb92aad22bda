import { spawn } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { closeSync, createReadStream, existsSync, openSync, writeFileSync } from 'node:fs';
import { chmod, writeFile } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import type { Readable } from 'node:stream';
import type { InstanceNetwork } from '../../../api/link.js';
import type { Address } from '../../../platform/addresses.js';
import type { Clock } from '../../../platform/clock.js';
import { replaceFileWith } from '../../../platform/files.js';
import { listenersAround } from '../../../platform/listening.js';
import { quote } from '../../../platform/shell-quote.js';
import { runScript } from '../../programs.js';
import type { ImageSettings } from '../image-settings.js';
import { contentFrom } from '../read-as.js';
import {
  type Command,
  type CommandSpec,
  type Grace,
  IDENTITY_FOLDER,
  type Process,
  type ProcessSpec,
  type Sandbox,
} from '../runtime.js';
import { endAll, type FindProcesses } from '../shim/ending.js';
import { send, statOf } from '../shim/proc.js';
import type { Launcher } from '../shim/shim.js';
import { removeFilesOf, ShimFolder } from '../shim/shim-folder.js';
import { runcFor } from './boot.js';
import type { Cgroup } from './cgroups.js';
import { type Entry, entryFor, type Inherited, type Privileges, processFile } from './entry.js';
import type { Tools } from './tools.js';
import { Rooted } from './rooted.js';
import { BUSYBOX } from './runc-config.js';
import { pidInside, RuncProcess } from './runc-process.js';
import { type Defaults, findContainerUser, type ContainerUser, resolveFor } from './users.js';
import { openForCopy } from './working-folder.js';

// The process gets the shim's own pipes. With runc's, its end would not show until its children had closed them too.
const TAKE_PIPES = 'exec </dev/null >&3 2>&4 3>&- 4>&-;';

export interface Saved extends Privileges {
  bootId: string;
  init: { pid: number; startTicks: string };
  network: InstanceNetwork;
  defaults: Defaults;
  inherited: Inherited;
  image?: ImageSettings;
  /** The user of its action. */
  owner: string;
  hasIdentity?: boolean;
}

export interface Surroundings {
  bootId: string;
  clock: Clock;
  launcher: Launcher;
  tools(): Tools;
}

/** A container whose init does nothing. Each action is a process that runc starts in it. */
export class OciSandbox implements Sandbox {
  readonly network: InstanceNetwork;
  readonly interrupted: boolean;
  readonly image: ImageSettings | undefined;
  readonly networkPid: number;
  readonly identityFolder: string | undefined;
  readonly root = new Rooted(() => this.#openRoot());
  readonly #shims: ShimFolder;

  constructor(
    readonly saved: Saved,
    private readonly folder: string,
    private readonly cgroup: Cgroup,
    private readonly around: Surroundings,
  ) {
    this.network = saved.network;
    this.image = saved.image;
    this.identityFolder = saved.hasIdentity ? IDENTITY_FOLDER : undefined;
    this.networkPid = saved.init.pid;
    this.interrupted = saved.bootId !== around.bootId;
    this.#shims = new ShimFolder(join(folder, 'shims'), {
      ...around,
      interrupted: this.interrupted,
      makeProcess: (files, output, launch) => new RuncProcess(cgroup, files, output, launch),
    });
  }

  locate(port: number): { host: string; port: number } {
    return { host: this.network.instanceAddress, port };
  }

  async listeners(): Promise<Address[]> {
    return this.#isAlive() ? listenersAround(this.saved.init.pid) : [];
  }

  hasProcess(name: string): boolean {
    return this.#shims.has(name);
  }

  start(spec: ProcessSpec): Promise<Process> {
    return this.#shims.start(spec, (files) => {
      const entry = entryFor(spec, this.#settle(spec.user), this.saved.inherited, this.root, TAKE_PIPES);
      const words = [this.around.launcher.setsid, ...this.#runc(files, entry, '--preserve-fds', '2')].map(quote);
      // Any user inside may open /dev/stdout.
      const script = `chmod 666 /proc/self/fd/1 /proc/self/fd/2\nexec ${words.join(' ')} 3>&1 4>&2 >/dev/null 2>&1`;
      return Promise.resolve(script);
    });
  }

  prepareCommand(spec: CommandSpec & { terminal: boolean }): Promise<Command> {
    const entry = entryFor(spec, this.#settle(spec.user), this.saved.inherited, this.root);
    const { files, dispose } = this.#scratch();
    const words = this.#runc(files, { ...entry, terminal: spec.terminal });
    writeFileSync(`${files}~script`, `exec ${words.map(quote).join(' ')}\n`);
    const signal = (name: NodeJS.Signals): void => {
      const pid = pidInside(files, this.cgroup);
      if (pid) send(-pid, name);
    };
    return Promise.resolve({ script: `${files}~script`, signal, dispose });
  }

  dropTransients(): void {
    this.#shims.dropTransients();
  }

  /** A `tar` inside the container writes the files, as that user and within the container's limits. */
  async copyIn(folder: string, to: string, user: string): Promise<void> {
    const account = this.#settle(user);
    const target = resolveFor(account, to);
    this.root.makeFolder(target, account.onMachine);
    if (target === this.saved.defaults.folder) openForCopy(this.root, folder, target, account);
    const { files, dispose } = this.#scratch();
    const unpack = this.#runc(files, { account, args: [BUSYBOX, 'tar', '-x', '-o', '-C', target] });
    const script = `cd "$1" && shift && if [ -n "$(ls -A)" ]; then
      find . -mindepth 1 -maxdepth 1 -print0 | tar -c --null -T - 2>/dev/null | "$@"; fi`;
    await runScript(script, [folder, ...unpack]).finally(dispose);
  }

  writeFile(path: string, content: string, user: string, mode?: number): Promise<void> {
    return new Promise((resolve) => {
      // The manifest's own is already in the mounted one, with the names of services.
      if (path === '/etc/hosts' && existsSync(join(this.folder, 'hosts'))) return resolve();
      const account = this.#settle(user);
      resolve(this.root.writeFile(resolveFor(account, path), content, account.onMachine, mode));
    });
  }

  writeBinding(path: string, content: string): Promise<void> {
    return new Promise((resolve) => {
      resolve(Rooted.at(join(this.folder, 'bindings')).writeFile(path, content, { uid: 0, gid: 0 }));
    });
  }

  writeIdentity(name: string, content: string): Promise<void> {
    return replaceFileWith(join(this.folder, 'identity', name), async (draft) => {
      await writeFile(draft, content);
      // Every user inside may read it, whatever the cell's umask.
      await chmod(draft, 0o644);
    });
  }

  readFile(path: string, user?: string): Promise<Readable> {
    return new Promise((resolve) => {
      const account = findContainerUser(user ?? this.saved.owner, this.saved.defaults, this.root);
      const file = resolveFor(account, path);
      resolve(
        user === undefined ? createReadStream('', { fd: this.root.openFile(file) }) : this.#readAs(account, file),
      );
    });
  }

  async endProcesses(grace?: Grace): Promise<void> {
    if (!this.interrupted) await endAll(this.#find, this.#shims, this.around.clock, grace);
    await this.#shims.drain();
  }

  pause(note: (resume: string) => void, signal: AbortSignal): Promise<void> {
    return this.cgroup.freeze(note, this.around.clock, signal);
  }

  usage(): Promise<{ cpuSeconds: number; memoryBytes: number }> {
    return Promise.resolve(this.cgroup.usage());
  }

  close(): void {
    this.#shims.close();
  }

  readonly #find: FindProcesses = async () => {
    // Between looks, the killed need a moment to go and others a turn to run.
    await new Promise(setImmediate);
    const stats = this.cgroup
      .pids()
      .filter((pid) => pid !== this.saved.init.pid)
      .map(statOf);
    const live = stats.filter((stat) => stat !== undefined).filter(({ zombie }) => !zombie);
    return { live, vanished: stats.length - live.length };
  };

  #isAlive(): boolean {
    const { pid, startTicks } = this.saved.init;
    const stat = this.interrupted ? undefined : statOf(pid);
    return stat?.startTicks === startTicks && !stat.zombie;
  }

  /** Of a container that has ended, only what it wrote is left, and only if it had no disk limit. */
  #openRoot(): number {
    if (!this.#isAlive()) return openSync(join(this.folder, 'rw/upper'), 'r');
    const root = openSync(`/proc/${this.saved.init.pid}/root`, 'r');
    if (this.#isAlive()) return root;
    closeSync(root);
    throw new Error('the container has ended');
  }

  /** Finds the user, and sees to it that the folder in which it starts is there. */
  #settle(user: string): ContainerUser {
    if (!this.#isAlive())
      throw new Error(`the container has ended${this.cgroup.hadOomKill() ? ' (out of memory)' : ''}`);
    const account = findContainerUser(user, this.saved.defaults, this.root);
    for (const folder of new Set([account.folder, account.home])) {
      if (this.root.stat(folder)) continue;
      const { firstId } = this.saved.defaults;
      this.root.makeFolder(dirname(folder), { uid: firstId, gid: firstId });
      this.root.makeFolder(folder, account.onMachine);
    }
    return account;
  }

  #scratch(): { files: string; dispose: () => void } {
    const [folder, name] = [this.#shims.folder, `+${randomUUID()}`];
    return { files: join(folder, name), dispose: () => removeFilesOf(folder, name) };
  }

  /** The command that runs this entry. Its files begin with `files`. */
  #runc(files: string, entry: Entry, ...flags: string[]): string[] {
    writeFileSync(`${files}~process`, processFile(entry, this.saved), { mode: 0o600 });
    const exec = ['exec', ...flags, '--process', `${files}~process`, '--pid-file', `${files}~pid`];
    return [...runcFor(this.around.tools(), this.folder, `${files}~log`), ...exec, basename(this.folder)];
  }

  #readAs(account: ContainerUser, path: string): Readable {
    const { files, dispose } = this.#scratch();
    const script = `[ -f "$1" ] && exec ${BUSYBOX} cat "$1"`;
    const [program, ...args] = this.#runc(files, { account, args: [BUSYBOX, 'sh', '-c', script, 'sh', path] });
    const child = spawn(program!, args, { cwd: '/', env: {}, stdio: ['ignore', 'pipe', 'ignore'] });
    child.on('close', dispose);
    return contentFrom(child, account.name, path);
  }
}
