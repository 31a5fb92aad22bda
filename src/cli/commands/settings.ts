import type { Command } from 'commander';
import { clientCommand, READS } from '../options.js';
import { resolveTarget, type TargetOptions } from '../target.js';

type Flags = TargetOptions & { json?: boolean };

const KEY = 'the setting, such as alerts.webhook';

export function register(program: Command): void {
  const settings = program.command('settings').description("list, read and change the cluster's settings");

  clientCommand(settings, 'list', 'list every setting with who set it and when, hiding secret values', READS)
    .option('--json', 'print JSON')
    .action(async (options: Flags) => (await import('../settings/settings.js')).list(resolveTarget(options), options));

  clientCommand(settings, 'get', 'print the value of a setting that is not secret', READS)
    .argument('<key>', KEY)
    .option('--json', 'print JSON')
    .action(async (key: string, options: Flags) =>
      (await import('../settings/settings.js')).get(resolveTarget(options), key, options),
    );

  clientCommand(settings, 'set', 'change a setting')
    .argument('<key>', KEY)
    .argument('[value]', 'the new value (default: read stdin, or ask on a terminal)')
    .action(async (key: string, value: string | undefined, options: Flags) =>
      (await import('../settings/settings.js')).set(resolveTarget(options), key, value),
    );

  clientCommand(settings, 'import', 'change several settings from a file')
    .argument('<file>', 'a file of KEY=VALUE lines, or - for stdin')
    .action(async (file: string, options: Flags) =>
      (await import('../settings/import.js')).importFile(resolveTarget(options), file),
    );

  clientCommand(settings, 'unset', "remove a setting's value, so that its default applies")
    .argument('<key>', KEY)
    .action(async (key: string, options: Flags) =>
      (await import('../settings/settings.js')).unset(resolveTarget(options), key),
    );
}
