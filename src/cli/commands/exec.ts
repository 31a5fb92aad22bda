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
    .option('-i, --interactive', 'changes nothing, since input is always passed')
    .option('-t, --tty', 'give it a terminal (default: if both input and output are one)')
    .option('-T, --no-tty', 'give it no terminal')
    .option('--user <user>', "run it as this user (default: the instance's)")
    .action(async (instance: string, command: string[], options: TargetOptions & ExecOptions) => {
      if (takesFlagsFrom(instance, command)) warn(`skep takes the flags after ${command[0]} for its own; ${DASHES}`);
      const { exec } = await import('../exec/exec.js');
      process.exitCode = await exec(resolveTarget(options), instance, command, options);
    });

  clientCommand(
    program,
    'forward <instance> <port>',
    "open a port on this machine's loopback that leads to an instance's",
    { changes: 'a workload' },
  )
    .usage('[options] APP[/SERVICE[/INDEX]] [LOCAL:]PORT')
    .action(async (instance: string, ports: string, options: TargetOptions) =>
      (await import('../tunnels/forward.js')).forward(resolveTarget(options), instance, ports),
    );

  clientCommand(program, 'cp <source> <destination>', 'copy a file or a folder into or out of a running instance', {
    changes: 'a workload',
  })
    .usage('[options] APP/SERVICE[/INDEX]:PATH LOCAL\n       skep cp [options] LOCAL APP/SERVICE[/INDEX]:PATH')
    .option('--user <user>', "read or write there as this user (default: the instance's)")
    .action(async (source: string, destination: string, options: TargetOptions & { user?: string }) =>
      (await import('../tunnels/copy.js')).copy(resolveTarget(options), source, destination, options),
    );
}
