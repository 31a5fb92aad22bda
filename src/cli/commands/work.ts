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
  clientCommand(program, 'run', 'run a job or a command once, show its output, and exit with its status', {
    changes: 'a workload',
  })
    .argument('[words...]', 'a job such as shop/migrate, or an optional service or job followed by -- and a command')
    .usage('[options] APP/JOB\n       skep run [options] [APP/SERVICE] -- COMMAND...')
    .option(
      '-i, --interactive',
      'pass your input to the command, with a terminal if your stdin and stdout are terminals',
    )
    .addOption(new Option('-t, --tty', 'the same as -i, so that -it works').implies({ interactive: true }))
    .action(async (words: string[], options: TargetOptions & { interactive?: boolean }) => {
      const { subject, command } = splitAtDashes(words);
      process.exitCode = await (await import('../apps/run.js')).run(resolveTarget(options), subject, command, options);
    });

  clientCommand(program, 'logs', "show the output of an app's instances and runs, even after they have ended", READS)
    .argument('<app[/name]>', 'an app such as shop, or a service or job such as shop/web')
    .option('-f, --follow', 'keep printing new output, including the output of later instances')
    .option('--tail <lines>', 'start with this many of the last lines of each instance')
    .option(
      '--since <time>',
      'show only output after this time: 2h (ago), or a local time such as 14:30 or 2026-03-01T14:30',
    )
    .option('--until <time>', 'show only output before this time; cannot be used with --follow')
    .option('--grep <text>', 'show only lines that contain this plain text, ignoring case and colours')
    .option('--json', 'print a JSON object for each piece of output')
    .action(async (subject: string, options: TargetOptions & LogsOptions) =>
      (await import('../apps/logs.js')).logs(resolveTarget(options), subject, options),
    );
}
