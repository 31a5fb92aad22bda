import { type Command, Option } from 'commander';
import type { DrainOptions } from '../cells/drain.js';
import { parseDuration } from '../daemons/flags.js';
import { clientCommand, READS } from '../options.js';
import type { TargetOptions } from '../target.js';

type Options = TargetOptions & { json?: boolean; dryRun?: boolean; yes?: boolean };

export function register(program: Command): void {
  const cells = clientCommand(program, 'cells', 'list the cells, and how full they are', READS)
    .option('--json', 'print JSON')
    .action(async (options: Options) => (await import('../cells/list.js')).showCells(options));

  clientCommand(cells, 'remove <id>', 'forget a cell that is gone, with its volumes and its identity')
    .option('-y, --yes', 'do not ask')
    .action(async (id: string, _options: Options, command: Command) =>
      (await import('../cells/list.js')).forgetCell(id, command.optsWithGlobals<Options>()),
    );

  clientCommand(program, 'drain <cell>', "move a cell's work away, starting each replacement first")
    .option('--dry-run', 'only show where the work would go')
    .addOption(new Option('--move-volumes', 'also move services with volumes, and their data').conflicts('force'))
    .option('--force', 'also stop services with volumes')
    .option('--deadline <duration>', 'after this long, stop what is left without waiting', parseDuration)
    .option('--detach', 'do not wait')
    .option('-y, --yes', 'do not ask')
    .option('--json', 'print JSON')
    .action(async (cell: string, options: DrainOptions) => (await import('../cells/drain.js')).drain(cell, options));

  clientCommand(program, 'uncordon <cell>', 'undo a drain').action(async (cell: string, options: Options) =>
    (await import('../cells/drain.js')).uncordon(cell, options),
  );

  clientCommand(program, 'rebalance', 'spread work evenly again, one instance at a time')
    .option('--dry-run', 'only show the moves')
    .option('--json', 'print JSON')
    .action(async (options: Options) => (await import('../cells/rebalance.js')).rebalance(options));

  clientCommand(program, 'why <name>', 'explain why APP or APP/NAME waits, restarted or moved', READS)
    .option('--json', 'print JSON')
    .action(async (name: string, options: Options) => (await import('../cells/why.js')).explainWork(name, options));

  clientCommand(program, 'resume', 'after a restore: show how the cells differ from the store, and let the store win')
    .option('--dry-run', 'only show the differences')
    .option('-y, --yes', 'do not ask')
    .option('--json', 'print JSON')
    .action(async (options: Options) => (await import('../cells/resume.js')).resume(options));
}
