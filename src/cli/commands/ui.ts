import { type Command, Option } from 'commander';
import type { Address } from '../../platform/addresses.js';
import { parseAddress } from '../daemons/flags.js';
import { clientCommand, READS } from '../options.js';
import { resolveTarget, type TargetOptions } from '../target.js';
import type { EventsOptions } from '../timeline/events.js';

export function register(program: Command): void {
  clientCommand(program, 'events [app[/name]]', 'show the timeline: deploys, crashes, moves and lost cells', READS)
    .option('-f, --follow', 'go on showing new events')
    .option('--cell <id>', 'only what happened to or on this cell')
    .addOption(new Option('--level <level>', 'only this level and above').choices(['routine', 'change', 'problem']))
    .option('--since <time>', 'from this time, or this long ago, such as 2h')
    .option('--until <time>', 'up to this time, or this long ago')
    .option('--limit <count>', 'only the last so many (default: 100, or all with --since)')
    .option('--json', 'print a JSON object for each event')
    .action(async (subject: string | undefined, options: TargetOptions & EventsOptions) =>
      (await import('../timeline/events.js')).events(resolveTarget(options), subject, options),
    );

  clientCommand(program, 'ui', "serve the cluster's dashboard on loopback, with your credentials")
    .option('--listen <host:port>', 'a loopback address (default: 127.0.0.1:8890, or a free port)', parseAddress)
    .action(async (options: TargetOptions & { listen?: Address }) =>
      (await import('../ui/ui.js')).runUi(resolveTarget(options), options.listen),
    );
}
