import type { Command } from 'commander';
import { clientCommand, READS } from '../options.js';
import { resolveTarget, type TargetOptions } from '../target.js';

export function register(program: Command): void {
  const resources = program
    .command('resources')
    .description('manage the resources that Terraform providers create for an app');

  clientCommand(resources, 'list', "list an app's resources and their states", READS)
    .argument('<app>', "the app's name")
    .option('--json', 'print JSON')
    .action(async (app: string, options: TargetOptions & { json?: boolean }) =>
      (await import('../resources/list.js')).list(resolveTarget(options), app, options),
    );

  clientCommand(resources, 'forget', "delete skep's record of a resource, and leave the object itself in place")
    .argument('<app/name>', 'the resource, such as shop/bucket')
    .option('-y, --yes', 'do not ask for confirmation')
    .action(async (subject: string, options: TargetOptions & { yes?: boolean }) =>
      (await import('../resources/list.js')).forget(resolveTarget(options), subject, options),
    );
}
