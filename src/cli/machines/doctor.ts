import { existsSync } from 'node:fs';
import { count } from '../../api/format.js';
import { readCredentials } from '../../client/credentials.js';
import { readMembers } from '../../client/members.js';
import { checkCells, checkIngress, checkMembers, checkServers } from '../../machine/checks/cluster.js';
import type { Finding } from '../../machine/checks/finding.js';
import type { Role } from '../../machine/layout.js';
import { LOCAL_CONTEXT, readContext } from '../contexts/store.js';
import { paint, print, printable, printJson } from '../output/style.js';
import { resolveTarget, type TargetOptions } from '../target.js';

const MARKS = { ok: ['green', 'ok'], warning: ['yellow', 'warning'], failure: ['red', 'FAILED'] } as const;

async function checkCluster(options: TargetOptions): Promise<Finding[]> {
  const target = resolveTarget(options);
  const servers = await checkServers(target);
  if (servers.some(({ check, status }) => check === 'server' && status === 'failure')) return servers;
  const { context = LOCAL_CONTEXT } = options;
  const wasSetUp = context !== LOCAL_CONTEXT && readContext(context).machines.length > 0;
  const ingress = wasSetUp ? checkIngress(new URL(target.urls[0]!).hostname) : [];
  return [...servers, ...(await Promise.all([checkCells(target), ingress])).flat()];
}

/** A machine without a server has only a member's credentials, which may not list the cells. */
async function checkInstalled(roles: readonly Role[], options: TargetOptions): Promise<Finding[]> {
  const [{ credentialsFile }, { adminFile }, { dataFolderOf }] = await Promise.all([
    import('../../machine/install.js'),
    import('../../machine/local-server.js'),
    import('../../machine/settings.js'),
  ]);
  const member = roles.findLast((role) => role !== 'server' && existsSync(credentialsFile(role)));
  const network = checkMembers((member && readMembers(dataFolderOf(member))) ?? []);
  const credentials =
    options.credentials ?? (roles.includes('server') && existsSync(adminFile()) ? adminFile() : undefined);
  if (credentials || !member) return [...(await checkCluster({ ...options, credentials })), ...(await network)];
  return [...(await checkServers(readCredentials(credentialsFile(member)))), ...(await network)];
}

async function gather(options: TargetOptions): Promise<Finding[]> {
  if (process.platform !== 'linux') return checkCluster(options);
  const [{ installedRoles }, { checkFirewall, checkMachine }] = await Promise.all([
    import('../../machine/install.js'),
    import('../../machine/checks/machine.js'),
  ]);
  const roles = installedRoles();
  // A laptop need not be fit for the work of a cluster that is elsewhere.
  if (options.context !== LOCAL_CONTEXT && (roles.length === 0 || process.getuid!() !== 0))
    return (await Promise.all([checkFirewall([]), checkCluster(options)])).flat();
  if (roles.length > 0 && process.getuid!() !== 0) throw new Error("only root can see this machine's skep: use sudo");
  const cluster = roles.length > 0 ? checkInstalled(roles, options) : checkCluster(options);
  return (await Promise.all([checkMachine(roles), cluster])).flat();
}

export async function doctor(options: TargetOptions & { json?: boolean }): Promise<void> {
  const findings = await gather(options);
  const failures = findings.filter(({ status }) => status === 'failure').length;
  if (failures > 0) process.exitCode = 1;
  if (options.json) return printJson(findings);
  for (const finding of findings) {
    const [colour, mark] = MARKS[finding.status];
    print(`${paint(colour, mark.padEnd(7))}  ${finding.check.padEnd(8)}  ${printable(finding.detail)}`);
    if (finding.status !== 'ok') print(`${' '.repeat(19)}to fix: ${printable(finding.fix)}`);
  }
  print(failures > 0 ? `\n${count(failures, 'check')} failed.` : '\nNo check failed.');
}
