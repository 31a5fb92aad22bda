import type { Command } from 'commander';
import { daemonCommand, listenFlag, parseDuration, toggle } from '../daemons/flags.js';
import type { ServerFlags } from '../daemons/server.js';
import { addStorageFlags } from '../daemons/storage-flags.js';
import { flag } from '../options.js';

export function register(program: Command): void {
  addStorageFlags(daemonCommand(program, 'server', 'run the control plane'))
    .addOption(listenFlag())
    .addOption(flag('--ca-file <file>', 'a client certificate from this CA is an admin'))
    .addOption(flag('--cert-file <file>', "the server's certificate"))
    .addOption(flag('--key-file <file>', "that certificate's key"))
    .addOption(
      flag('--lost-after <duration>', 'the silence after which a cell is lost (default: 10s)').argParser(parseDuration),
    )
    .addOption(toggle('--no-placement', 'leave placing work to an outside scheduler'))
    .addOption(toggle('--no-convergence', 'converge only when a converge route is called'))
    .action(async (flags: ServerFlags) => (await import('../daemons/server.js')).runServer(flags));
}
