// A container's control groups, on either version. They lie beneath the cell's own, or in its scope.
import { existsSync, mkdirSync, readdirSync, readFileSync, rmdirSync, writeFileSync } from 'node:fs';
import { basename, dirname, join, relative } from 'node:path';
import { type Clock, sleep } from '../../../platform/clock.js';
import { causeOf, codeOf } from '../../../platform/errors.js';
import { peek } from '../../../platform/files.js';
import { quote } from '../../../platform/shell-quote.js';
import { cgroupOfUnit, OWN_LEAF } from '../scope.js';
import { send } from '../shim/proc.js';

const MOUNT = '/sys/fs/cgroup';
const REMOVAL_WAIT_MS = 10_000;

/** From a controller to the container's folder for it. Version 2's single tree is under ''. */
export type CgroupFolders = Record<string, string>;

export interface CgroupPlace {
  /** For runc's `cgroupsPath`. */
  path: string;
  folders: CgroupFolders;
  limitsSwap: boolean;
}

export function isVersion1(folders: CgroupFolders): boolean {
  return folders.memory !== undefined;
}

/** The folders of a process's groups, from its `cgroup` and `mountinfo` files. */
export function foldersOf(membership: string, mountInfo: string): CgroupFolders {
  const mounts = mountInfo.split('\n').map((line) => {
    const [before = [], after = []] = line.split(' - ').map((part) => part.split(' '));
    return { root: before[3] ?? '', at: before[4] ?? '', type: after[0], options: after[2]?.split(',') ?? [] };
  });
  const folders: CgroupFolders = {};
  for (const [, names = '', path = ''] of membership.matchAll(/^\d+:([^:]*):(.*)$/gm)) {
    for (const name of names.split(',')) {
      const mount = mounts.find(
        ({ type, options, at }) =>
          at.startsWith(MOUNT) && (name ? type === 'cgroup' && options.includes(name) : type === 'cgroup2'),
      );
      if (mount) folders[name] = join(mount.at, relative(mount.root, path));
    }
  }
  return folders;
}

export function placeFor(name: string, scope?: string): CgroupPlace {
  const own = foldersOf(readFileSync('/proc/self/cgroup', 'utf8'), readFileSync('/proc/self/mountinfo', 'utf8'));
  if (own.memory) {
    const folders = Object.fromEntries(
      Object.entries(own).map(([controller, folder]) => [controller, join(folder, name)]),
    );
    // Where version 2 is mounted beside version 1, runc 1.1 makes that group at the tree's top, whatever the cell's own.
    if (own['']) folders.unified = join(MOUNT, 'unified', name);
    return { path: name, folders, limitsSwap: existsSync(join(own.memory, 'memory.memsw.limit_in_bytes')) };
  }
  if (!own['']) throw new Error(`no cgroups are mounted at ${MOUNT}`);
  // Here runc would put a relative path beside the cell's group, not beneath it.
  const folder = join(scope ? cgroupOfUnit(scope) : makeRoomBeneath(own['']), name);
  const limitsSwap = existsSync(join(own[''], 'memory.swap.max')) || /^\//m.test(peek('/proc/swaps'));
  return { path: `/${relative(MOUNT, folder)}`, folders: { '': folder }, limitsSwap };
}

function makeRoomBeneath(own: string): string {
  if (basename(own) === OWN_LEAF) return dirname(own);
  // Only the machine's root group lacks this file, and it may hold both.
  if (!existsSync(join(own, 'cgroup.type'))) return own;
  mkdirSync(join(own, OWN_LEAF), { recursive: true });
  for (const pid of pidsIn(own)) {
    try {
      writeFileSync(join(own, OWN_LEAF, 'cgroup.procs'), String(pid));
    } catch (cause) {
      if (codeOf(cause) !== 'ESRCH')
        throw new Error(`cannot make cgroups beneath ${own}: ${causeOf(cause)}`, { cause });
    }
  }
  return own;
}

export function pidsIn(folder: string): number[] {
  try {
    return readFileSync(join(folder, 'cgroup.procs'), 'utf8')
      .split('\n')
      .map(Number)
      .filter((pid) => pid > 0);
  } catch {
    return [];
  }
}

function removeGroup(folder: string): boolean {
  try {
    for (const entry of readdirSync(folder, { withFileTypes: true })) {
      if (entry.isDirectory()) removeGroup(join(folder, entry.name));
    }
    rmdirSync(folder);
    return true;
  } catch (error) {
    return codeOf(error) === 'ENOENT';
  }
}

export class Cgroup {
  readonly #isVersion1: boolean;
  readonly #main: string;

  constructor(private readonly folders: CgroupFolders) {
    this.#isVersion1 = isVersion1(folders);
    this.#main = folders.memory ?? folders['']!;
  }

  pids(): number[] {
    return pidsIn(this.#main);
  }

  holds(pid: number): boolean {
    return peek(`/proc/${pid}/cgroup`).includes(`/${basename(this.#main)}`);
  }

  hadOomKill(): boolean {
    return this.#number(this.#isVersion1 ? 'memory.oom_control' : 'memory.events', 'oom_kill') > 0;
  }

  /** Memory leaves out the cache of files that the kernel would drop first. */
  usage(): { cpuSeconds: number; memoryBytes: number } {
    const [cpuSeconds, used, idle] = this.#isVersion1
      ? [
          Number(peek(`${this.folders.cpuacct}/cpuacct.usage`)) / 1e9,
          this.#number('memory.usage_in_bytes'),
          this.#number('memory.stat', 'total_inactive_file'),
        ]
      : [
          this.#number('cpu.stat', 'usage_usec') / 1e6,
          this.#number('memory.current'),
          this.#number('memory.stat', 'inactive_file'),
        ];
    return { cpuSeconds, memoryBytes: Math.max(0, used - idle) };
  }

  /** Its processes notice nothing but the time that passes. */
  async freeze(note: (thaw: string) => void, clock: Clock, signal: AbortSignal): Promise<void> {
    const [folder, control, frozen, thawed] = this.#isVersion1
      ? [this.folders.freezer, 'freezer.state', 'FROZEN', 'THAWED']
      : [this.#main, 'cgroup.freeze', '1', '0'];
    if (!folder) throw new Error("this machine's cgroups have no freezer");
    const file = join(folder, control);
    const isFrozen = (): boolean =>
      this.#isVersion1 ? peek(file).trim() === frozen : this.#number('cgroup.events', 'frozen') === 1;
    note(`echo ${thawed} >${quote(file)}`);
    // Version 1 tries the processes that it has missed only when it is asked again.
    for (writeFileSync(file, frozen); !isFrozen(); writeFileSync(file, frozen)) await sleep(clock, 2, signal);
  }

  /** Kills what is in it first. */
  async remove(clock: Clock): Promise<void> {
    const deadlineMs = clock.monotonicMs() + REMOVAL_WAIT_MS;
    let left = [...new Set(Object.values(this.folders))];
    for (;;) {
      for (const pid of this.pids()) send(pid, 'SIGKILL');
      left = left.filter((folder) => !removeGroup(folder));
      if (left.length === 0) return;
      if (clock.monotonicMs() > deadlineMs) throw new Error(`a process in ${left[0]} does not end`);
      await sleep(clock, 10);
    }
  }

  #number(file: string, field?: string): number {
    return Number(new RegExp(`^${field ? `${field} ` : ''}(\\d+)`, 'm').exec(peek(join(this.#main, file)))?.[1] ?? 0);
  }
}
