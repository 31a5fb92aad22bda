import type { Command } from 'commander';
import type { ExecOptions } from '../exec/exec.js';
import { clientCommand } from '../options.js';
import { resolveTarget, type TargetOptions } from '../target.js';

export function register(program: Command): void {
  clientCommand(program, 'exec <instance> [command...]', 'run a command, by default sh, inside a running instance', {
    changes: 'a workload',
  })
    .usage('[options] APP[/SERVICE[/INDEX]] [-- COMMAND...]')
    .option('-t, --tty', 'give it a terminal (default: if both input and output are one)')
    .option('-T, --no-tty', 'give it no terminal')
    .option('--user <user>', "run it as this user (default: the instance's)")
    .action(async (instance: string, command: string[], options: TargetOptions & ExecOptions) => {
      const { exec } = await import('../exec/exec.js');
      process.exitCode = await exec(resolveTarget(options), instance, command, options);
    });
}
