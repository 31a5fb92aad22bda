import { install } from '../../machine/install.js';
import type { Role } from '../../machine/layout.js';
import { dataFolders, uninstall } from '../../machine/uninstall.js';
import { confirm } from '../output/confirm.js';
import { print } from '../output/style.js';
import { parseServerUrls } from '../target.js';
import { printPorts } from './ports.js';

export interface InstallFlags {
  server?: string;
  joinToken?: string;
  routerJoinToken?: string;
  address?: string;
  id?: string;
  stepsOnly?: boolean;
}

function begin(command: string): void {
  if (process.getuid!() !== 0) throw new Error(`\`skep ${command}\` changes this machine, so run it with sudo`);
  // A connection that breaks must not end it between the stop of a daemon and its start.
  process.stdout.removeAllListeners('error').on('error', () => {});
  process.on('SIGHUP', () => {});
}

export async function installHere(named: Role[], flags: InstallFlags): Promise<void> {
  begin('install');
  const { server, joinToken, routerJoinToken, address, id } = flags;
  const isForRouter = named.includes('router') && !named.includes('cell');
  const tokens = isForRouter ? { router: routerJoinToken || joinToken } : { cell: joinToken, router: routerJoinToken };
  const servers = server === undefined ? undefined : parseServerUrls(server);
  const roles = await install({ roles: named, servers, tokens, address, id }, print);
  if (flags.stepsOnly) return;
  print(`This machine runs: ${roles.join(', ')}.`);
  printPorts(roles);
  print('\nNext:\n  sudo skep doctor');
  if (roles.includes('server'))
    print('  sudo skep credentials create YOU --role admin --out you.json    # for `skep context add`');
}

export async function uninstallHere(flags: { purge?: boolean; yes?: boolean }): Promise<void> {
  begin('uninstall');
  const folders = dataFolders().join(', ');
  const loss = flags.purge && folders ? `, and delete ${folders}, volumes included` : '';
  await confirm(`Stop every workload on this machine, remove skep${loss}?`, flags);
  await uninstall(flags, print);
  print(
    flags.purge || !folders ? 'skep is gone from this machine.' : `skep is gone, and its data stays in ${folders}.`,
  );
}
