// The `config.json` from which runc makes a container.
import { existsSync } from 'node:fs';
import type { SandboxSpec } from '../runtime.js';
import { type CgroupPlace, isVersion1 } from './cgroups.js';
import { capabilitiesOf, MASKED_PATHS, READ_ONLY_PATHS, seccompProfile } from './confinement.js';
import { ID_RANGE } from './options.js';

/** The cell's one tool inside a container, whose image may have no shell. */
export const BUSYBOX = '/dev/busybox';
/**
 * Where the root file system is mounted, in a mount namespace that only runc sees. The container's root user must be
 * able to reach it, which it may not in the data folder. Every kernel offers this folder for mounting on.
 */
export const STAGE = '/proc/fs/nfsd';
/** The threads of runc count for a moment each time that it starts a process. */
const LEAST_PIDS = 16;
/** So does its memory. */
const LEAST_MEMORY_MB = 8;
const CPU_PERIOD_US = 100_000;
const DEFAULT_SHM_MB = 64;

// Process 1 waits on a pipe that stays empty, and reaps orphans whenever a signal wakes it. It has no other handler,
// so nothing inside can end it.
const INIT = `exec 3<<E\n\nE\nexec <>/proc/self/fd/3 3<&-; trap : CHLD; while :; do read -r _; jobs; done`;

export interface Bind {
  /** Absent for a folder in memory. */
  from?: string;
  to: string;
  writable?: boolean;
  sizeMb?: number;
}

export interface Layout {
  definition: SandboxSpec['definition'];
  hostname: string;
  cgroup: CgroupPlace;
  binds: Bind[];
  /** Some of its connections to its own loopback leave it. */
  relaysLoopback: boolean;
  isBuilder?: boolean;
}

function resourcesOf({ definition, cgroup }: Layout): object {
  const { memoryMb, maxPids, cpuWeight, privileged, policy } = definition;
  const limit = memoryMb > 0 ? Math.max(memoryMb, LEAST_MEMORY_MB) * 2 ** 20 : 0;
  // Diego gives an LRP without a weight the least, which would starve an app that merely names none.
  const weight = cpuWeight || ('processGuid' in definition && !policy?.owner ? 1 : 100);
  return {
    devices: [{ allow: privileged, access: 'rwm' }],
    memory: limit > 0 ? { limit, swap: cgroup.limitsSwap ? limit : undefined } : undefined,
    cpu: {
      shares: Math.floor((1024 * weight) / 100),
      ...(policy?.cpuMillis && { period: CPU_PERIOD_US, quota: (policy.cpuMillis * CPU_PERIOD_US) / 1000 }),
    },
    pids: maxPids > 0 ? { limit: Math.max(maxPids + 1, LEAST_PIDS) } : undefined,
  };
}

function mountsOf({ binds, definition }: Layout): object[] {
  const virtual = (type: string, destination: string, options: string): object => ({
    type,
    source: type,
    destination,
    options: options.split(','),
  });
  const outerFirst = binds.toSorted((a, b) => a.to.split('/').length - b.to.split('/').length);
  return [
    virtual('proc', '/proc', 'nosuid,noexec,nodev'),
    virtual('tmpfs', '/dev', 'nosuid,mode=755,size=1m'),
    virtual('devpts', '/dev/pts', 'nosuid,noexec,newinstance,ptmxmode=0666,mode=0620,gid=5,max=256'),
    virtual('tmpfs', '/dev/shm', `nosuid,noexec,nodev,mode=1777,size=${definition.policy?.shmMb || DEFAULT_SHM_MB}m`),
    virtual('mqueue', '/dev/mqueue', 'nosuid,noexec,nodev'),
    virtual('sysfs', '/sys', 'nosuid,noexec,nodev,ro'),
    // Language runtimes size their heaps by it.
    virtual('cgroup', '/sys/fs/cgroup', 'nosuid,noexec,nodev,ro'),
    ...outerFirst.map(({ from, to, writable, sizeMb }) =>
      from === undefined
        ? virtual('tmpfs', to, `nosuid,nodev,mode=1777${sizeMb ? `,size=${sizeMb}m` : ''}`)
        : { type: 'bind', source: from, destination: to, options: ['bind', 'nosuid', 'nodev', writable ? 'rw' : 'ro'] },
    ),
  ];
}

function namespacesOf({ definition, cgroup }: Layout): string[] {
  // On version 1 runc shows a container its own groups anyway. On version 2 it takes the namespace.
  const cgroups = isVersion1(cgroup.folders) ? [] : ['cgroup'];
  return ['pid', 'mount', 'network', 'ipc', 'uts', ...cgroups, ...(definition.privileged ? [] : ['user'])];
}

export function runcConfig(layout: Layout): object {
  const { privileged } = layout.definition;
  const ids = [{ containerID: 0, hostID: ID_RANGE.first, size: ID_RANGE.count }];
  const confined = {
    uidMappings: ids,
    gidMappings: ids,
    seccomp: seccompProfile(layout.isBuilder),
    maskedPaths: MASKED_PATHS,
    readonlyPaths: READ_ONLY_PATHS,
  };
  return {
    ociVersion: '1.0.2',
    root: { path: STAGE },
    hostname: layout.hostname,
    process: {
      args: [BUSYBOX, 'sh', '-c', INIT, 'skep-init'],
      cwd: '/',
      user: { uid: 0, gid: 0 },
      capabilities: capabilitiesOf(false),
      noNewPrivileges: !privileged,
    },
    mounts: mountsOf(layout),
    linux: {
      namespaces: namespacesOf(layout).map((type) => ({ type })),
      cgroupsPath: layout.cgroup.path,
      resources: resourcesOf(layout),
      sysctl: {
        'net.ipv4.ip_unprivileged_port_start': '0',
        'net.ipv4.ping_group_range': '0 65535',
        ...(layout.relaysLoopback && { 'net.ipv4.conf.default.route_localnet': '1' }),
        ...(existsSync('/proc/sys/net/ipv6') && { 'net.ipv6.conf.default.disable_ipv6': '1' }),
      },
      ...(!privileged && confined),
    },
  };
}
