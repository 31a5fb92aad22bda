import { type Command, Option } from 'commander';
import type { LogsOptions } from '../apps/logs.js';
import { clientCommand, READS } from '../options.js';
import { resolveTarget, type TargetOptions } from '../target.js';
import { UsageError } from '../usage-error.js';

/** Commander drops the `--`, which alone tells `run shop/web -- ls` from `run -- bin/tool ls`. */
function splitAtDashes(operands: string[]): { subject?: string; command?: string[] } {
  const dashes = process.argv.indexOf('--');
  const command = dashes < 0 ? undefined : process.argv.slice(dashes + 1);
  const before = operands.slice(0, operands.length - (command?.length ?? 0));
  if (before.length > 1 || (command ?? before).length === 0) {
    throw new UsageError('write skep run APP/JOB, or skep run [APP/SERVICE] -- COMMAND...');
  }
  return { subject: before[0], command };
}

export function register(program: Command): void {
  clientCommand(program, 'run [words...]', 'run a job or a command once, show its output, and exit with its status', {
    changes: 'a workload',
  })
    .usage('[options] APP/JOB\n       skep run [options] [APP/SERVICE] -- COMMAND...')
    .option('-i, --interactive', 'pass input to it, and a terminal if both input and output are one')
    .addOption(new Option('-t, --tty', 'the same as -i, so that -it works').implies({ interactive: true }))
    .action(async (words: string[], options: TargetOptions & { interactive?: boolean }) => {
      const { subject, command } = splitAtDashes(words);
      process.exitCode = await (await import('../apps/run.js')).run(resolveTarget(options), subject, command, options);
    });

  clientCommand(program, 'logs <app[/name]>', 'show the output of all instances and runs, dead ones too', READS)
    .option('-f, --follow', 'go on showing new output')
    .option('--tail <lines>', 'only the last so many lines of each instance')
    .option('--since <time>', 'only from then on: a duration such as 2h, or a time such as 2026-03-01T14:30')
    .option('--until <time>', 'only up to then')
    .option('--grep <text>', 'only the lines that hold this text, in any case')
    .option('--json', 'print a JSON object for each piece of output')
    .action(async (subject: string, options: TargetOptions & LogsOptions) =>
      (await import('../apps/logs.js')).logs(resolveTarget(options), subject, options),
    );
}
