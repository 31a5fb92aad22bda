import { type Command, InvalidArgumentError } from 'commander';
import { addCellFlags } from '../daemons/cell-flags.js';
import type { CellCommandFlags } from '../daemons/cell.js';
import type { DevFlags } from '../daemons/dev.js';
import { daemonCommand, listenFlag, parseAddress, pluginDirFlag } from '../daemons/flags.js';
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
        'the address on which the router serves HTTP (default: 127.0.0.1:8080, or a free port)',
      ).argParser(parseAddress),
    )
    .addOption(
      flag(
        '--router-tls-listen <host:port>',
        'the address on which the router serves HTTPS (default: 127.0.0.1:8443, or a free port)',
      ).argParser(parseAddress),
    )
    .addOption(pluginDirFlag())
    .addOption(flag('--apply <file>', 'deploy this manifest once the cluster is up'))
    .option('--env <name>', 'with --apply, use this environment of the manifest');
  addCellFlags(addTrafficFlags(dev)).action(async (flags: DevFlags) =>
    (await import('../daemons/dev.js')).runDev(flags),
  );

  const cell = addMembershipFlags(
    daemonCommand(program, 'cell', 'run a cell, which runs instances and tasks on this machine'),
  )
    .addOption(
      flag('--systemd-scope <name>', "keep workloads in this systemd scope, apart from the cell's own unit").argParser(
        parseScope,
      ),
    )
    .option('--stop-workloads', "take the cell's instances out of routing, stop all workloads in order, and exit");
  addCellFlags(cell).action(async (flags: CellCommandFlags) => (await import('../daemons/cell.js')).runCell(flags));
}
