// The text of skep's units. They use nothing that systemd 249 lacks.
import {
  CURRENT_RELEASE,
  defaultDataFolder,
  type Role,
  settingsFile,
  SHUTDOWN_UNIT,
  tokenFile,
  unitOf,
  userOf,
  WORKLOADS_SCOPE,
} from './layout.js';
import { SYSTEM_PATH } from './system.js';

const HEADER = '# Written by `skep install`';
/** In a daemon's environment: a digest of the program and settings with which `install` last meant it to run. */
export const INSTALLATION_VARIABLE = 'INSTALLATION';

/**
 * Left to itself, glibc raises this to the size of the largest block that was freed. Buffers of a few MiB then come from
 * its heaps, which fragment and grow. With a fixed value, each large buffer goes back to the system when it is freed.
 */
export const MALLOC_MMAP_THRESHOLD_ = '131072';

export interface UnitOptions {
  /** The folder of the release. */
  readonly release: string;
  readonly dataFolder: string;
  readonly installation: string;
}

export const isInstalledUnit = (text: string): boolean => text.startsWith(HEADER);

const AFTER: Record<Role, string> = {
  server: 'postgresql.service',
  router: unitOf('server'),
  cell: SHUTDOWN_UNIT,
};

// Node compiles at run time, which rules out MemoryDenyWriteExecute.
const CONFINEMENT = `NoNewPrivileges=yes
ProtectSystem=strict
ProtectHome=yes
PrivateTmp=yes
PrivateDevices=yes
ProtectProc=invisible
ProtectClock=yes
ProtectHostname=yes
ProtectKernelTunables=yes
ProtectKernelModules=yes
ProtectKernelLogs=yes
ProtectControlGroups=yes
RestrictNamespaces=yes
RestrictRealtime=yes
RestrictSUIDSGID=yes
RestrictAddressFamilies=AF_UNIX AF_INET AF_INET6 AF_NETLINK
LockPersonality=yes
SystemCallArchitectures=native
SystemCallFilter=@system-service
SystemCallErrorNumber=EPERM`;

const CELL_ENVIRONMENT = `Environment=SKEP_DATA_DIR=${defaultDataFolder('cell')} SKEP_SYSTEMD_SCOPE=${WORKLOADS_SCOPE}
Environment=PATH=${SYSTEM_PATH}:${CURRENT_RELEASE}/bin
EnvironmentFile=${settingsFile('cell')}`;

const CELL = `${CELL_ENVIRONMENT}
# It is not confined, since workloads would inherit that. They run in ${WORKLOADS_SCOPE}.
KillMode=process
TasksMax=infinity`;

const ROUTER = `
# It leaves its listening sockets here for the next router.
FileDescriptorStoreMax=4096`;

function confined(role: Role, dataFolder: string): string {
  const capabilities = role === 'router' ? 'CAP_NET_BIND_SERVICE' : '';
  const writable =
    dataFolder === defaultDataFolder(role)
      ? `StateDirectory=skep-${role}\nStateDirectoryMode=0700`
      : `ReadWritePaths="${dataFolder.replaceAll(/["\\]/g, '\\$&').replaceAll('%', '%%')}"`;
  return `Environment=SKEP_DATA_DIR=${defaultDataFolder(role)}
EnvironmentFile=${settingsFile(role)}
User=${userOf(role)}
${writable}
KillMode=mixed
CapabilityBoundingSet=${capabilities}
AmbientCapabilities=${capabilities}
${CONFINEMENT}`;
}

export function daemonUnit(role: Role, { release, dataFolder, installation }: UnitOptions): string {
  return `${HEADER}, which replaces it. Its settings are in ${settingsFile(role)}.
[Unit]
Description=skep ${role}
Wants=network-online.target${role === 'cell' ? ` ${SHUTDOWN_UNIT}` : ''}
After=network.target network-online.target ${AFTER[role]}
StartLimitIntervalSec=0

[Service]
Type=notify
NotifyAccess=all
ExecStart=${release}/bin/skep ${role}
SyslogIdentifier=skep-${role}
Restart=always
RestartSec=1
TimeoutStartSec=${role === 'server' ? '10min' : '5min'}
TimeoutStopSec=90
WatchdogSec=60
# A core dump would hold secrets.
WatchdogSignal=SIGKILL
Environment=MALLOC_MMAP_THRESHOLD_=${MALLOC_MMAP_THRESHOLD_}
LimitNOFILE=65536${role === 'router' ? ROUTER : ''}
${role === 'cell' ? CELL : confined(role, dataFolder)}
EnvironmentFile=-${tokenFile(role)}
Environment=${INSTALLATION_VARIABLE}=${installation}

[Install]
WantedBy=multi-user.target
`;
}

/** Units stop in the reverse of their order: the cell, then this one, and only then all that it comes after. */
export function shutdownUnit(release: string): string {
  return `${HEADER}, which replaces it.
[Unit]
Description=skep's orderly stop of workloads at shutdown
After=network.target network-online.target remote-fs.target ${unitOf('server')} ${unitOf('router')} ${WORKLOADS_SCOPE}

[Service]
Type=oneshot
RemainAfterExit=yes
# Stopping or restarting this unit at any other time does nothing.
ExecStop=/bin/sh -c 'test "$$(systemctl is-system-running)" != stopping || exec ${release}/bin/skep cell --stop-workloads'
SyslogIdentifier=skep-shutdown
# Each workload has a timeout of its own.
TimeoutStopSec=25min
${CELL_ENVIRONMENT}

[Install]
WantedBy=multi-user.target
`;
}
