import type { Command } from 'commander';
import { clientCommand, READS } from '../options.js';
import { resolveTarget, type TargetOptions } from '../target.js';

export function register(program: Command): void {
  const build = program.command('build').description("list and cancel an app's builds, which skep apply starts");

  clientCommand(build, 'list <app>', 'show the builds of the kept revisions', READS)
    .option('--json', 'print JSON')
    .action(async (app: string, options: TargetOptions & { json?: boolean }) =>
      (await import('../apps/builds.js')).listBuilds(resolveTarget(options), app, options),
    );

  clientCommand(build, 'cancel <app>', 'stop the unfinished builds, which fails the deploy that waits for them')
    .option('-y, --yes', 'do not ask first')
    .action(async (app: string, options: TargetOptions & { yes?: boolean }) =>
      (await import('../apps/builds.js')).cancel(resolveTarget(options), app, options),
    );
}
