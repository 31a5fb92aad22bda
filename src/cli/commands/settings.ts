import type { Command } from 'commander';
import { clientCommand, READS } from '../options.js';
import { resolveTarget, type TargetOptions } from '../target.js';

type Flags = TargetOptions & { json?: boolean };

export function register(program: Command): void {
  const settings = program.command('settings').description("list, read and change the cluster's settings");

  clientCommand(settings, 'list', 'list all settings, without the values of secret ones', READS)
    .option('--json', 'print JSON')
    .action(async (options: Flags) => (await import('../settings/settings.js')).list(resolveTarget(options), options));

  clientCommand(settings, 'get <key>', 'print the value of a setting that is not secret', READS)
    .option('--json', 'print JSON')
    .action(async (key: string, options: Flags) =>
      (await import('../settings/settings.js')).get(resolveTarget(options), key, options),
    );

  clientCommand(settings, 'set <key> [value]', 'set a setting to the value, or to what stdin holds').action(
    async (key: string, value: string | undefined, options: Flags) =>
      (await import('../settings/settings.js')).set(resolveTarget(options), key, value),
  );

  clientCommand(settings, 'unset <key>', 'remove a setting, so that its default holds').action(
    async (key: string, options: Flags) => (await import('../settings/settings.js')).unset(resolveTarget(options), key),
  );
}
