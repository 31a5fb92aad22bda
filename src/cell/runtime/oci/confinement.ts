// What a container's processes may ask of the kernel.
import { constants } from 'node:os';
import { capabilityMask } from './tools.js';

const words = (text: string): string[] => text.trim().split(/\s+/);

/** In the order of their numbers. */
const EVERY_CAPABILITY = words(`
  CHOWN DAC_OVERRIDE DAC_READ_SEARCH FOWNER FSETID KILL SETGID SETUID SETPCAP LINUX_IMMUTABLE NET_BIND_SERVICE
  NET_BROADCAST NET_ADMIN NET_RAW IPC_LOCK IPC_OWNER SYS_MODULE SYS_RAWIO SYS_CHROOT SYS_PTRACE SYS_PACCT SYS_ADMIN
  SYS_BOOT SYS_NICE SYS_RESOURCE SYS_TIME SYS_TTY_CONFIG MKNOD LEASE AUDIT_WRITE AUDIT_CONTROL SETFCAP MAC_OVERRIDE
  MAC_ADMIN SYSLOG WAKE_ALARM BLOCK_SUSPEND AUDIT_READ PERFMON BPF CHECKPOINT_RESTORE`);

/** Enough for an entrypoint to prepare its files and give up root, and for a package manager. */
const USUAL_CAPABILITIES = words(
  'CHOWN DAC_OVERRIDE FOWNER FSETID KILL SETGID SETUID SETPCAP NET_BIND_SERVICE SYS_CHROOT',
);

/** For the steps of a Dockerfile. */
export const STEP_CAPABILITIES = [...USUAL_CAPABILITIES, 'SETFCAP'];
/** For buildah, which mounts each step's files. They count only within the container's own user namespace. */
const BUILDER_CAPABILITIES = [...STEP_CAPABILITIES, 'SYS_ADMIN'];
const BUILDER_CALLS = words(
  'mount umount umount2 pivot_root fsopen fsconfig fsmount fspick move_mount open_tree mount_setattr unshare setns',
);

/** Calls that change the machine, make namespaces or mounts, or open large parts of the kernel to anyone. */
const REFUSED_CALLS = words(`
  mount umount umount2 pivot_root fsopen fsconfig fsmount fspick move_mount open_tree mount_setattr unshare setns
  open_by_handle_at init_module finit_module delete_module kexec_load kexec_file_load reboot swapon swapoff acct quotactl
  settimeofday clock_settime syslog iopl ioperm bpf perf_event_open userfaultfd add_key request_key keyctl`);

/** A filter cannot see the flags of `clone3`. Programs fall back on older calls when told that these do not exist. */
const HIDDEN_CALLS = words('clone3 io_uring_setup io_uring_enter io_uring_register');
const CLONE_NEWUSER = 0x1000_0000;
const AF_VSOCK = 40;

const ARCHITECTURES: Record<string, string[]> = {
  x64: ['SCMP_ARCH_X86_64', 'SCMP_ARCH_X86'],
  arm64: ['SCMP_ARCH_AARCH64', 'SCMP_ARCH_ARM'],
};

export function capabilitiesOf(privileged: boolean, isBuilder = false): Record<string, string[]> {
  const available = privileged ? capabilityMask('CapBnd') : 0n;
  const usual = isBuilder ? BUILDER_CAPABILITIES : USUAL_CAPABILITIES;
  const names = privileged ? EVERY_CAPABILITY.filter((_, bit) => (available >> BigInt(bit)) & 1n) : usual;
  const set = names.map((name) => `CAP_${name}`);
  return { bounding: set, effective: set, permitted: set };
}

/** Of the capabilities that a file is to have, the names of those that a container can hold. */
export function grantableOf(permitted: bigint, privileged: boolean): string[] {
  const held = capabilitiesOf(privileged).bounding!;
  const names = EVERY_CAPABILITY.filter((_, bit) => (permitted >> BigInt(bit)) & 1n).map((name) => `CAP_${name}`);
  return names.filter((name) => held.includes(name));
}

export function seccompProfile(isBuilder = false): object {
  const action = 'SCMP_ACT_ERRNO';
  const newUser = { index: 0, op: 'SCMP_CMP_MASKED_EQ', value: CLONE_NEWUSER, valueTwo: CLONE_NEWUSER };
  // These sockets pass by the network namespace.
  const vsock = { index: 0, op: 'SCMP_CMP_MASKED_EQ', value: 0xffff_ffff, valueTwo: AF_VSOCK };
  return {
    defaultAction: 'SCMP_ACT_ALLOW',
    architectures: ARCHITECTURES[process.arch],
    syscalls: [
      { names: REFUSED_CALLS.filter((name) => !isBuilder || !BUILDER_CALLS.includes(name)), action },
      { names: HIDDEN_CALLS, action, errnoRet: constants.errno.ENOSYS },
      { names: ['clone'], action, args: [newUser] },
      { names: ['socket'], action, args: [vsock] },
    ],
  };
}

export const MASKED_PATHS = words(`
  /proc/acpi /proc/asound /proc/kcore /proc/keys /proc/latency_stats /proc/sched_debug /proc/scsi /proc/timer_list
  /sys/firmware /sys/devices/virtual/powercap`);
export const READ_ONLY_PATHS = words('/proc/bus /proc/fs /proc/irq /proc/sys /proc/sysrq-trigger');
