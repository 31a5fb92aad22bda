// Workloads in a systemd unit of their own. systemd refuses to start a service again while its cgroup has children with
// limits, and ends what is left in one. A scope has no main process whose death could stop it, and needrestart leaves
// it alone.
import { quote } from '../../platform/shell-quote.js';

/** On version 2 a group with children can hold no process, so whatever is not in a container goes in this child. */
export const OWN_LEAF = 'supervisor';

export const cgroupOfUnit = (unit: string): string => `/sys/fs/cgroup/system.slice/${unit}`;

// The last one bounds the wait for a container's init, which ignores SIGTERM, should nothing have stopped it before.
const PROPERTIES = ['Delegate=yes', 'TasksMax=infinity', 'RefuseManualStop=yes', 'TimeoutStopSec=10'];

/** Shell that moves itself into the scope, and first makes that if need be. */
export function enterScope(scope: string | undefined): string {
  if (scope === undefined) return ':';
  const leaf = `${cgroupOfUnit(scope)}/${OWN_LEAF}`;
  const enter = `echo $$ >>${quote(`${leaf}/cgroup.procs`)}`;
  const make = [
    ...['flock', '-o', `/run/${scope}.lock`, 'systemd-run', '--quiet', '--collect', '--scope', `--unit=${scope}`],
    ...['--description=skep workloads', ...PROPERTIES.map((property) => `--property=${property}`)],
    // A scope ends with its last process, so one stays for good.
    ...['/bin/sh', '-c', `mkdir -p -m 755 ${quote(leaf)} && ${enter} && setsid -f sleep infinity`],
  ];
  return `{ ${enter}; } 2>/dev/null || { (umask 077; ${make.map(quote).join(' ')}) </dev/null >/dev/null 2>&1 || :; ${enter}; }`;
}
