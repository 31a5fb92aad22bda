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

  clientCommand(cells, 'remove', 'remove a cell that is gone for good, with its volumes and its identity')
    .argument('<id>', "a cell's name from `skep cells`")
    .option('-y, --yes', 'do not ask for confirmation')
    .action(async (id: string, _options: Options, command: Command) =>
      (await import('../cells/list.js')).forgetCell(id, command.optsWithGlobals<Options>()),
    );

  clientCommand(program, 'drain', "move a cell's work to other cells, starting each replacement first")
    .argument('<cell>', "a cell's name from `skep cells`")
    .option('--dry-run', 'only show where the work would go')
    .addOption(new Option('--move-volumes', 'also move services that have volumes, with their data').conflicts('force'))
    .option('--force', 'stop services that have volumes, until `skep uncordon`')
    .option(
      '--deadline <duration>',
      'after this time, stop the remaining work without waiting for replacements',
      parseDuration,
    )
    .option('--detach', 'return without waiting for the drain')
    .option('-y, --yes', 'do not ask for confirmation')
    .option('--json', 'print JSON')
    .action(async (cell: string, options: DrainOptions) => (await import('../cells/drain.js')).drain(cell, options));

  clientCommand(program, 'uncordon', 'end a drain, so that the cell takes work again')
    .argument('<cell>', "a cell's name from `skep cells`")
    .action(async (cell: string, options: Options) => (await import('../cells/drain.js')).uncordon(cell, options));

  clientCommand(program, 'rebalance', 'spread instances evenly over the cells, moving one instance at a time')
    .option('--dry-run', 'only show the moves')
    .option('--json', 'print JSON')
    .action(async (options: Options) => (await import('../cells/rebalance.js')).rebalance(options));

  clientCommand(program, 'why', 'explain why work is waiting, was restarted or was moved', READS)
    .argument('<name>', 'an app such as shop, a service or job such as shop/web, or a process or task guid')
    .option('--json', 'print JSON')
    .action(async (name: string, options: Options) => (await import('../cells/why.js')).explainWork(name, options));

  clientCommand(
    program,
    'resume',
    'end the hold after a restore: show how the cells differ from the store, then make them match it',
  )
    .option('--dry-run', 'only show the differences')
    .option('-y, --yes', 'do not ask for confirmation')
    .option('--json', 'print JSON')
    .action(async (options: Options) => (await import('../cells/resume.js')).resume(options));
}
