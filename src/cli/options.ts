import { existsSync } from 'node:fs';
import { type Command, Option } from 'commander';
import { type ClientTraits, runOnCluster } from './contexts/choose.js';
import { checkFlags, type Flag } from './flag-checks.js';
import { UsageError } from './usage-error.js';

/** Any other empty variable counts as unset. With these, a daemon would then start on another store. */
const EMPTY_IS_REFUSED = ['SKEP_DATA_DIR', 'SKEP_DATABASE'];

export const variableOf = ({ long }: Option): string =>
  `SKEP_${long!.slice('--'.length).replaceAll('-', '_').toUpperCase()}`;

/** A flag that an environment variable can stand in for: `--data-dir` has `SKEP_DATA_DIR`. */
export function flag(flags: string, description: string): Option {
  const option = new Option(flags, description);
  const variable = variableOf(option);
  const written = process.env[variable];
  // A file of variables from Windows leaves a carriage return on each.
  if (written && !existsSync(written)) process.env[variable] = written.trim();
  return process.env[variable] === '' && !EMPTY_IS_REFUSED.includes(variable) ? option : option.env(variable);
}

/** Lets users repeat the flag, and says so in its help. `add` joins each value to the earlier ones. */
export function repeatable<Values>(option: Option, add: (text: string, earlier?: Values) => Values): Flag {
  const description = `${option.description} (repeatable)`;
  return Object.assign(option.argParser(add), { description, several: 'repeated' } as const);
}

/** Marks a flag that takes one list with commas, so that users who repeat it are told to write that. */
export function withCommas(option: Option): Flag {
  return Object.assign(option, { several: 'with-commas' } as const);
}

/**
 * Adds a command that talks to a server. Its options include `TargetOptions`. Unless its traits say that it changes
 * nothing, it says which cluster it is about to change.
 */
export function clientCommand(parent: Command, usage: string, description: string, traits: ClientTraits = {}): Command {
  const command = parent
    .command(usage)
    .description(description)
    .hook('preAction', checkFlags)
    .addOption(flag('--context <name>', 'the cluster to use, from `skep context list` (default: the current context)'))
    .addOption(
      withCommas(flag('--server <url>', "the server's URL, or several with commas, to use instead of a context")),
    )
    .addOption(
      flag('--credentials <file>', "a credentials file, such as a server's admin.json, or the file's content"),
    );
  // Wrapped, since commander's hooks never see an action's failure.
  const setAction = command.action.bind(command);
  command.action = (run) =>
    setAction((...args: unknown[]) => runOnCluster(command, traits, () => run.apply(command, args)));
  return command;
}

export const READS: ClientTraits = { changes: 'nothing' };

/** Lets `--context` stand before the command too, as users of docker and kubectl write it. */
export function acceptLeadingContext(program: Command): void {
  program.option('--context <name>', 'the cluster to use, from `skep context list`').hook('preAction', (_, command) => {
    if (program.getOptionValue('context') === undefined) return;
    if (!command.options.some(({ long }) => long === '--context')) {
      throw new UsageError(`--context does not go with \`${command.name()}\`, which talks to no cluster by its name`);
    }
  });
}
