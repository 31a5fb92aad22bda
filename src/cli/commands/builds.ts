import type { Command } from 'commander';
import { clientCommand, READS } from '../options.js';
import { resolveTarget, type TargetOptions } from '../target.js';

export function register(program: Command): void {
  const build = program.command('build').description('list and cancel the builds that `skep apply` starts');

  clientCommand(build, 'list', "list the builds of an app's kept revisions", READS)
    .argument('<app>', "the app's name")
    .option('--json', 'print JSON')
    .action(async (app: string, options: TargetOptions & { json?: boolean }) =>
      (await import('../apps/builds.js')).listBuilds(resolveTarget(options), app, options),
    );

  clientCommand(build, 'cancel', "stop an app's unfinished builds, which fails the deploy that waits for them")
    .argument('<app>', "the app's name")
    .option('-y, --yes', 'do not ask for confirmation')
    .action(async (app: string, options: TargetOptions & { yes?: boolean }) =>
      (await import('../apps/builds.js')).cancel(resolveTarget(options), app, options),
    );
}
