import type { Command } from 'commander';
import type { ExecOptions } from '../exec/exec.js';
import { clientCommand } from '../options.js';
import { warn } from '../output/style.js';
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
  clientCommand(program, 'exec', 'run a shell or a command inside a running instance', {
    changes: 'a workload',
  })
    .argument('<instance>', 'an app, a service or one instance, such as shop/web/0')
    .argument('[command...]', 'the program and its arguments (default: sh)')
    .usage('[options] APP[/SERVICE[/INDEX]] [-- COMMAND...]')
    .showHelpAfterError(`(${DASHES})`)
    .option('-i, --interactive', 'has no effect, because skep always passes your input to the command')
    .option('-t, --tty', 'give the command a terminal (default: only if your stdin and stdout are terminals)')
    .option('-T, --no-tty', 'do not give the command a terminal')
    .option('--user <user>', "run the command as this user (default: the instance's user)")
    .action(async (instance: string, command: string[], options: TargetOptions & ExecOptions) => {
      if (takesFlagsFrom(instance, command)) warn(`skep takes the flags after ${command[0]} for its own; ${DASHES}`);
      const { exec } = await import('../exec/exec.js');
      process.exitCode = await exec(resolveTarget(options), instance, command, options);
    });

  clientCommand(program, 'forward', 'forward a loopback port on this machine to a port of an instance', {
    changes: 'a workload',
  })
    .argument('<instance>', 'an app, a service or one instance, such as shop/db/0')
    .argument('<port>', "the instance's port, or LOCAL:PORT to choose the local port too")
    .usage('[options] APP[/SERVICE[/INDEX]] [LOCAL:]PORT')
    .action(async (instance: string, ports: string, options: TargetOptions) =>
      (await import('../tunnels/forward.js')).forward(resolveTarget(options), instance, ports),
    );

  clientCommand(program, 'cp', 'copy a file or a folder into or out of a running instance', {
    changes: 'a workload',
  })
    .argument('<source>', 'the path to copy: a local path, or a path in an instance such as shop/web:/tmp/report.csv')
    .argument('<destination>', 'the path to copy to, in the same forms')
    .usage('[options] APP/SERVICE[/INDEX]:PATH LOCAL\n       skep cp [options] LOCAL APP/SERVICE[/INDEX]:PATH')
    .option('--user <user>', "read or write in the instance as this user (default: the instance's user)")
    .action(async (source: string, destination: string, options: TargetOptions & { user?: string }) =>
      (await import('../tunnels/copy.js')).copy(resolveTarget(options), source, destination, options),
    );
}
