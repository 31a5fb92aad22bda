import { type Command, Option } from 'commander';
import type { Address } from '../../platform/addresses.js';
import { parseAddress } from '../daemons/flags.js';
import { clientCommand, READS } from '../options.js';
import { resolveTarget, type TargetOptions } from '../target.js';
import type { EventsOptions } from '../timeline/events.js';

export function register(program: Command): void {
  clientCommand(program, 'events', 'show the timeline: deploys, crashes, moves and lost cells', READS)
    .argument('[app[/name]]', 'show only the events of this app, service or job')
    .option('-f, --follow', 'keep printing new events')
    .option('--cell <id>', 'show only events about this cell or its work')
    .addOption(
      new Option('--level <level>', 'show only events of this level or higher').choices([
        'routine',
        'change',
        'problem',
      ]),
    )
    .option('--since <time>', 'show only events after this time, such as 2h (ago) or 2026-03-01T14:30')
    .option('--until <time>', 'show only events before this time, written as for --since')
    .option('--limit <count>', 'show only this many of the latest events (default: 100, or all with --since)')
    .option('--json', 'print a JSON object for each event')
    .action(async (subject: string | undefined, options: TargetOptions & EventsOptions) =>
      (await import('../timeline/events.js')).events(resolveTarget(options), subject, options),
    );

  clientCommand(program, 'ui', "serve the cluster's dashboard on loopback, with your credentials")
    .option(
      '--listen <host:port>',
      'the loopback address to serve on (default: 127.0.0.1:8890, or a free port)',
      parseAddress,
    )
    .action(async (options: TargetOptions & { listen?: Address }) =>
      (await import('../ui/ui.js')).runUi(resolveTarget(options), options.listen),
    );
}
