import { randomUUID } from 'node:crypto';
import { existsSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import type { Readable } from 'node:stream';
import type { InstanceNetwork } from '../../../api/link.js';
import type { Address } from '../../../platform/addresses.js';
import type { Clock } from '../../../platform/clock.js';
import { findProgram, isExecutable, searchPath } from '../../programs.js';
import {
  type Command,
  type CommandSpec,
  type Grace,
  IDENTITY_FOLDER,
  type Process,
  type ProcessSpec,
  type Sandbox,
} from '../runtime.js';
import { keepingVariables } from '../shell.js';
import { endAll, type FindProcesses } from '../shim/ending.js';
import { residentBytes } from '../shim/proc.js';
import type { Launcher } from '../shim/shim.js';
import { ShimFolder } from '../shim/shim-folder.js';
import * as files from './files.js';
import { setVariables } from '../variables.js';
import type { Leftovers } from './leftovers.js';
import { listenersOf } from './sockets.js';
import { stopAll } from './stopping.js';
import type { User, Users } from './users.js';
import { type Workload, workloadScript } from './workload-script.js';

const INHERITED_VARIABLES = ['LANG', 'LC_ALL', 'TZ'];

export interface Saved {
  bootId: string;
  mark: string;
  ports: InstanceNetwork['ports'];
  /** Whose the home is. */
  owner: string;
  volumes?: { folder: string; to: string }[];
  hasIdentity?: boolean;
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
  readonly identityFolder: string | undefined;
  readonly #shims: ShimFolder;
  #volumesLinked: Promise<unknown> | undefined;

  constructor(
    readonly saved: Saved,
    private readonly folders: { home: string; shims: string },
    private readonly around: Surroundings,
  ) {
    this.network = { address: around.address, instanceAddress: around.address, ports: saved.ports };
    this.interrupted = saved.bootId !== around.bootId;
    this.identityFolder = saved.hasIdentity ? join(folders.home, IDENTITY_FOLDER) : undefined;
    this.#shims = new ShimFolder(folders.shims, { ...around, interrupted: this.interrupted });
  }

  locate(containerPort: number): { host: string; port: number } {
    const mapping = this.saved.ports.find((port) => port.containerPort === containerPort);
    return { host: this.around.address, port: mapping?.hostPort ?? containerPort };
  }

  async listeners(): Promise<Address[]> {
    return listenersOf((await this.#find()).live.map(({ pid }) => pid));
  }

  hasProcess(name: string): boolean {
    return this.#shims.has(name);
  }

  start(spec: ProcessSpec): Promise<Process> {
    return this.#shims.start(spec, async () =>
      workloadScript(await this.#prepare(spec), [this.around.launcher.setsid]),
    );
  }

  async prepareCommand(spec: CommandSpec): Promise<Command> {
    const script = join(this.folders.shims, `+${randomUUID()}`);
    writeFileSync(script, workloadScript(await this.#prepare(spec), []), { mode: 0o600 });
    return { script, signal() {}, dispose: () => rmSync(script, { force: true }) };
  }

  dropTransients(): void {
    this.#shims.dropTransients();
  }

  async copyIn(folder: string, to: string, user: string): Promise<void> {
    await files.copyIn(folder, this.#resolve(to), await this.#otherUser(user));
    // The copy replaces a link that is in its way.
    this.#volumesLinked = undefined;
  }

  async writeFile(path: string, content: string, user: string, mode?: number): Promise<void> {
    await this.#linkVolumes();
    return files.writeFile(this.#resolve(path), content, await this.#otherUser(user), mode);
  }

  writeBinding(path: string, content: string): Promise<void> {
    return this.writeFile(join('etc/cf-service-bindings', path), content, this.saved.owner);
  }

  async writeIdentity(name: string, content: string): Promise<void> {
    return files.replaceSecret(join(this.identityFolder!, name), content, await this.#otherUser(this.saved.owner));
  }

  async readFile(path: string, user = this.saved.owner): Promise<Readable> {
    return files.readFile(this.#resolve(path), await this.#otherUser(user));
  }

  async endProcesses(grace?: Grace): Promise<void> {
    if (!this.interrupted) await endAll(this.#find, this.#shims, this.around.clock, grace);
    await this.#shims.drain();
  }

  pause(note: (resume: string) => void, signal: AbortSignal): Promise<void> {
    return stopAll(this.#find, note, this.around.clock, signal);
  }

  async usage(): Promise<{ cpuSeconds: number; memoryBytes: number }> {
    const { live } = await this.#find();
    return {
      cpuSeconds: live.reduce((sum, { cpuSeconds }) => sum + cpuSeconds, 0),
      memoryBytes: live.reduce((sum, { pid }) => sum + residentBytes(pid), 0),
    };
  }

  close(): void {
    this.#shims.close();
  }

  readonly #find: FindProcesses = () => this.around.leftovers.find(this.saved.mark);

  #linkVolumes(): Promise<unknown> {
    const { volumes = [], owner } = this.saved;
    return (this.#volumesLinked ??= Promise.all(
      volumes.map(async ({ folder, to }) => files.link(this.#resolve(to), folder, await this.#otherUser(owner))),
    ));
  }

  async #prepare(spec: CommandSpec): Promise<Workload> {
    await this.#linkVolumes();
    const user = await this.around.users.resolve(spec.user);
    const dir = this.#resolve(spec.dir);
    if (!statSync(dir, { throwIfNoEntry: false })?.isDirectory()) throw new Error(`no such folder: ${spec.dir}`);
    const env = this.#environment(spec, user);
    checkProgram(spec.path, dir, env.get('PATH')!);
    const program = spec.path.startsWith('-') ? resolve(dir, spec.path) : spec.path;
    return {
      command: keepingVariables([program, ...spec.args], env, isExecutable),
      dir,
      env,
      user: user === this.around.users.own ? undefined : user,
      openFiles: spec.openFiles,
      mark: this.saved.mark,
    };
  }

  #environment(spec: CommandSpec, user: User): Map<string, string> {
    const env = new Map(Object.entries({ PATH: searchPath(), HOME: this.folders.home, USER: user.name }));
    for (const name of INHERITED_VARIABLES) if (process.env[name]) env.set(name, process.env[name]);
    setVariables(env, spec.env);
    const [first] = this.saved.ports;
    return first ? env.set('PORT', String(first.hostPort)) : env;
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
