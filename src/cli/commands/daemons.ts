import { type Command, InvalidArgumentError } from 'commander';
import type { CellCommandFlags } from '../daemons/cell.js';
import type { DevFlags } from '../daemons/dev.js';
import { addCellFlags, daemonCommand, listenFlag, parseAddress, pluginDirFlag } from '../daemons/flags.js';
import { addMembershipFlags } from '../daemons/membership-flags.js';
import { addTrafficFlags } from '../daemons/traffic-flags.js';
import { flag } from '../options.js';

function parseScope(text: string): string {
  if (!/^\w[\w-]*\.scope$/.test(text)) throw new InvalidArgumentError('Write a name such as skep-workloads.scope.');
  return text;
}

export function register(program: Command): void {
  const dev = daemonCommand(program, 'dev', 'run a whole cluster on this machine, on loopback')
    .addOption(listenFlag())
    .addOption(
      flag(
        '--router-listen <host:port>',
        'where routes are served (default: 127.0.0.1:8080, or a free port)',
      ).argParser(parseAddress),
    )
    .addOption(
      flag(
        '--router-tls-listen <host:port>',
        'where HTTPS routes are served (default: 127.0.0.1:8443, or a free port)',
      ).argParser(parseAddress),
    )
    .addOption(pluginDirFlag())
    .addOption(flag('--apply <file>', 'deploy this manifest once it is up'))
    .option('--env <name>', "with --apply: one of the manifest's environments");
  addCellFlags(addTrafficFlags(dev)).action(async (flags: DevFlags) =>
    (await import('../daemons/dev.js')).runDev(flags),
  );

  const cell = addMembershipFlags(daemonCommand(program, 'cell', 'run a worker'))
    .addOption(
      flag('--systemd-scope <name>', 'keeps workloads in this scope, apart from the cell').argParser(parseScope),
    )
    .option('--stop-workloads', 'takes its instances out of routing, stops all work in order, and exits');
  addCellFlags(cell).action(async (flags: CellCommandFlags) => (await import('../daemons/cell.js')).runCell(flags));
}
