import type { Command } from 'commander';
import { clientCommand } from '../options.js';
import type { TargetOptions } from '../target.js';

export function register(program: Command): void {
  clientCommand(program, 'cells', 'list the cells, and how full they are')
    .option('--json', 'print JSON')
    .action(async (options: TargetOptions & { json?: boolean }) =>
      (await import('../cells/list.js')).showCells(options),
    );
}
