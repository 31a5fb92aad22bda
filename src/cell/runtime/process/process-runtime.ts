import { chmodSync, chownSync, mkdirSync, statSync } from 'node:fs';
import { lstat, rmdir } from 'node:fs/promises';
import { join } from 'node:path';
import { DEFAULT_USER } from '../../../model/conventions.js';
import type { Clock } from '../../../platform/clock.js';
import { codeOf } from '../../../platform/errors.js';
import { listFiles } from '../../../platform/files.js';
import type { Logger } from '../../../platform/logger.js';
import type { DataFolder } from '../../data-folder.js';
import { bootId } from '../../machine.js';
import { removeTree, removeTreeCarefully } from '../../remove-tree.js';
import { never } from '../../waiting.js';
import type { HostPorts } from '../host-ports.js';
import { Refusal, type Runtime, type Sandbox, type SandboxSpec } from '../runtime.js';
import { enterScope } from '../scope.js';
import { Launcher } from '../shim/shim.js';
import { Leftovers, newMark } from './leftovers.js';
import { ProcessSandbox, type Saved, type Surroundings } from './process-sandbox.js';
import { refuseUnsupported } from './refusals.js';
import { type User, Users, whyUnreachable } from './users.js';

export interface ProcessRuntimeOptions {
  dataFolder: Pick<DataFolder, 'path' | 'privateFolder'>;
  /** The names of the host stacks. */
  stacks: readonly string[];
  address: string;
  runAs?: string;
  systemdScope?: string;
  ports: HostPorts;
  clock: Clock;
  logger: Logger;
}

/** Runs work as plain processes of this machine. */
export async function openProcessRuntime(options: ProcessRuntimeOptions): Promise<Runtime> {
  const { path } = options.dataFolder;
  const users = new Users(options.runAs);
  const defaultUser = await users.resolve(DEFAULT_USER);
  const homes = join(path, 'instances');
  mkdirSync(homes, { recursive: true });
  chmodSync(homes, 0o711);
  if (defaultUser !== users.own) {
    chmodSync(path, statSync(path).mode | 0o011);
    const why = whyUnreachable(homes, defaultUser);
    if (why) options.logger.warn({}, why);
  }
  return new ProcessRuntime(options, homes, users);
}

class ProcessRuntime implements Runtime {
  readonly #sandboxes = new Map<string, ProcessSandbox>();
  readonly #ports = new Map<string, Saved['ports']>();
  readonly #shims: string;
  readonly #around: Surroundings;
  #closed = false;

  constructor(
    private readonly options: ProcessRuntimeOptions,
    private readonly homes: string,
    users: Users,
  ) {
    const { address, clock } = options;
    this.#shims = options.dataFolder.privateFolder('processes');
    const [launcher, leftovers] = [new Launcher(enterScope(options.systemdScope)), new Leftovers(clock)];
    this.#around = { address, clock, users, launcher, leftovers, bootId: bootId() };
  }

  runs(rootFs: string): boolean {
    return this.options.stacks.some((name) => rootFs === `preloaded:${name}`);
  }

  made(saved: unknown): boolean {
    return 'mark' in (saved as object);
  }

  async create(spec: SandboxSpec, signal: AbortSignal): Promise<Sandbox> {
    refuseUnsupported(spec.definition);
    const guests = await this.#guestsOf(spec);
    const ports: Saved['ports'] = [];
    this.#ports.set(spec.key, ports);
    await this.options.ports.map(spec.ports, spec.definition.policy?.hostPort, ports);
    const [owner = this.#around.users.own] = guests;
    for (const volume of spec.volumes) await volume.giveTo({ uid: owner.uid, gid: owner.gid }, 'by path');
    if (this.#closed) return never();

    const home = join(this.homes, spec.key);
    mkdirSync(join(this.#shims, spec.key));
    mkdirSync(home, { mode: 0o700 });
    if (guests.length > 0) chownSync(home, owner.uid, owner.gid);
    if (guests.length > 1) chmodSync(home, 0o777);

    const volumes = spec.volumes.map(({ folder, to }) => ({ folder, to }));
    const saved = {
      bootId: this.#around.bootId,
      mark: newMark(),
      ports,
      owner: owner.name,
      volumes,
      hasIdentity: spec.hasIdentity,
    };
    const sandbox = this.#open(spec.key, saved);
    for (const { folder, to } of spec.mounts) {
      signal.throwIfAborted();
      await sandbox.copyIn(folder, to, owner.name);
    }
    return sandbox;
  }

  async adopt({ key }: SandboxSpec, saved: unknown): Promise<Sandbox> {
    const { ports } = saved as Saved;
    this.#ports.set(key, ports);
    await Promise.allSettled(ports.map(({ hostPort }) => this.options.ports.claim(hostPort)));
    if (this.#closed) return never();
    const sandbox = this.#open(key, saved as Saved);
    sandbox.dropTransients();
    return sandbox;
  }

  async remove(key: string): Promise<void> {
    this.#sandboxes.get(key)?.close();
    this.#sandboxes.delete(key);
    for (const { hostPort } of this.#ports.get(key) ?? []) this.options.ports.release(hostPort);
    this.#ports.delete(key);
    await Promise.all([removeTree(join(this.#shims, key)), this.#removeHome(join(this.homes, key))]);
  }

  list(): string[] {
    return [...new Set([...listFiles(this.#shims), ...listFiles(this.homes)])];
  }

  close(): void {
    this.#closed = true;
    for (const sandbox of this.#sandboxes.values()) sandbox.close();
    this.#around.launcher.close();
  }

  #open(key: string, saved: Saved): ProcessSandbox {
    const folders = { home: join(this.homes, key), shims: join(this.#shims, key) };
    const sandbox = new ProcessSandbox(saved, folders, this.#around);
    this.#sandboxes.set(key, sandbox);
    return sandbox;
  }

  /** The users that the work names, other than the cell's own. */
  async #guestsOf(spec: SandboxSpec): Promise<User[]> {
    const { users } = this.#around;
    const guests = new Map<number, User>();
    for (const name of spec.users) {
      const user = await users.resolve(name);
      if (user === users.own) continue;
      const why = whyUnreachable(this.homes, user);
      if (why) throw new Refusal(why);
      guests.set(user.uid, user);
    }
    return [...guests.values()];
  }

  async #removeHome(home: string): Promise<void> {
    try {
      await rmdir(home);
    } catch (error) {
      if (codeOf(error) === 'ENOENT') return;
      const isOurs = (await lstat(home)).uid === this.#around.users.own.uid;
      await (isOurs ? removeTree(home) : removeTreeCarefully(home));
    }
  }
}
