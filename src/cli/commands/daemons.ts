import type { Command } from 'commander';
import type { DevFlags } from '../daemons/dev.js';
import {
  addCellFlags,
  type CellFlags,
  daemonCommand,
  listenFlag,
  parseAddress,
  pluginDirFlag,
} from '../daemons/flags.js';
import { addMembershipFlags, type MembershipFlags } from '../daemons/membership-flags.js';
import { flag } from '../options.js';

export function register(program: Command): void {
  const dev = daemonCommand(program, 'dev', 'run a whole cluster on this machine, on loopback')
    .addOption(listenFlag())
    .addOption(
      flag(
        '--router-listen <host:port>',
        'where routes are served (default: 127.0.0.1:8080, or a free port)',
      ).argParser(parseAddress),
    )
    .addOption(pluginDirFlag())
    .addOption(flag('--apply <file>', 'deploy this manifest once it is up'));
  addCellFlags(dev).action(async (flags: DevFlags) => (await import('../daemons/dev.js')).runDev(flags));

  const cell = addMembershipFlags(daemonCommand(program, 'cell', 'run a worker'));
  addCellFlags(cell).action(async (flags: CellFlags & MembershipFlags) =>
    (await import('../daemons/cell.js')).runCell(flags),
  );
}
