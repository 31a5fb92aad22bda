import { type Command, Option } from 'commander';

/** A flag that an environment variable can stand in for: `--data-dir` has `SKEP_DATA_DIR`. */
export function flag(flags: string, description: string): Option {
  const option = new Option(flags, description);
  return option.env(`SKEP_${option.long!.slice('--'.length).replaceAll('-', '_').toUpperCase()}`);
}

/** Adds a command that talks to a server. Its options include `TargetOptions`. */
export function clientCommand(parent: Command, usage: string, description: string): Command {
  return parent
    .command(usage)
    .description(description)
    .addOption(flag('--server <url>', 'the server, or several with commas (default: the local skep dev)'))
    .addOption(flag('--credentials <file>', "a credentials file, such as a server's admin.json"));
}
