import type { Command } from 'commander';
import type { ExecOptions } from '../exec/exec.js';
import { warn } from '../flag-slips.js';
import { clientCommand } from '../options.js';
import { resolveTarget, type TargetOptions } from '../target.js';

const DASHES = 'put -- before a command that has flags of its own';

/** In `skep exec shop/db psql --user ann`, the flag is skep's. */
function takesFlagsFrom(instance: string, command: string[]): boolean {
  const words = process.argv.slice(process.argv.indexOf(instance) + 1);
  const from = words.indexOf(command[0]!);
  return (
    from >= 0 &&
    !words.slice(0, from).includes('--') &&
    words.slice(from).filter((word) => word !== '--').length > command.length
  );
}

export function register(program: Command): void {
  clientCommand(program, 'exec <instance> [command...]', 'run a command, by default sh, inside a running instance', {
    changes: 'a workload',
  })
    .usage('[options] APP[/SERVICE[/INDEX]] [-- COMMAND...]')
    .showHelpAfterError(`(${DASHES})`)
    .option('-t, --tty', 'give it a terminal (default: if both input and output are one)')
    .option('-T, --no-tty', 'give it no terminal')
    .option('--user <user>', "run it as this user (default: the instance's)")
    .action(async (instance: string, command: string[], options: TargetOptions & ExecOptions) => {
      if (takesFlagsFrom(instance, command)) warn(`skep takes the flags after ${command[0]} for its own; ${DASHES}`);
      const { exec } = await import('../exec/exec.js');
      process.exitCode = await exec(resolveTarget(options), instance, command, options);
    });
}
