import type { Command } from 'commander';
import { clientCommand, READS } from '../options.js';
import { resolveTarget, type TargetOptions } from '../target.js';

export function register(program: Command): void {
  const resources = program.command('resources').description("an app's resources, which Terraform providers make");

  clientCommand(resources, 'list <app>', 'show each resource and its state', READS)
    .option('--json', 'print JSON')
    .action(async (app: string, options: TargetOptions & { json?: boolean }) =>
      (await import('../resources/list.js')).list(resolveTarget(options), app, options),
    );

  clientCommand(resources, 'forget <app/name>', 'drop the record of a resource without deleting the object')
    .option('-y, --yes', 'do not ask first')
    .action(async (subject: string, options: TargetOptions & { yes?: boolean }) =>
      (await import('../resources/list.js')).forget(resolveTarget(options), subject, options),
    );
}
