import { type Command, InvalidArgumentError } from 'commander';
import type { LoadOptions } from '../apps/load-manifest.js';
import type { ClientTraits } from '../contexts/choose.js';
import { clientCommand, READS } from '../options.js';
import { resolveTarget, type TargetOptions } from '../target.js';

type Flags<Name extends string> = TargetOptions & Partial<Record<Name, boolean>>;

function addVar(text: string, earlier: Record<string, string> = {}): Record<string, string> {
  const [, name, value] = /^([^=]+)=(.*)$/s.exec(text) ?? [];
  if (name === undefined) throw new InvalidArgumentError('Write it as NAME=VALUE.');
  return { ...earlier, [name]: value! };
}

type ComposeFlags = { file?: string[]; profile?: string[] };
type ManifestFlags = ComposeFlags & { app?: string; env?: string; var?: Record<string, string> };

function withComposeFlags(command: Command): Command {
  const add = (value: string, earlier: string[] = []): string[] => [...earlier, value];
  return command
    .option('-f, --file <path>', 'read this Compose file; a later one adds to an earlier (repeatable)', add)
    .option('--profile <name>', "include this Compose profile's services (repeatable)", add)
    .option('--env <name>', 'use one of the environments that the file declares');
}

function loadOptionsOf({
  app,
  env: environment,
  var: vars,
  file: files,
  profile: profiles,
}: ManifestFlags): LoadOptions {
  return { app, environment, vars, files, profiles };
}

function manifestCommand(program: Command, usage: string, description: string, traits?: ClientTraits): Command {
  return withComposeFlags(clientCommand(program, usage, description, traits))
    .option('--app <name>', "use this name instead of the manifest's")
    .option('--var <name=value>', "set one of the manifest's vars (repeatable)", addVar);
}

const PULL = 'look every image tag and provider version up again, even where the manifest is unchanged';

export function register(program: Command): void {
  withComposeFlags(clientCommand(program, 'init', 'write a skep.yaml for the current folder', READS)).action(
    async (options: TargetOptions & ComposeFlags) =>
      (await import('../init/init.js')).init(resolveTarget(options), loadOptionsOf(options)),
  );

  manifestCommand(program, 'plan [file]', 'show what an apply would change, and whether it fits', READS)
    .option('--pull', PULL)
    .option('--json', 'print JSON')
    .action(async (file: string | undefined, options: Flags<'json' | 'pull'> & ManifestFlags) =>
      (await import('../apps/plan.js')).plan(resolveTarget(options), file ?? '.', {
        ...options,
        ...loadOptionsOf(options),
      }),
    );

  manifestCommand(program, 'apply [file]', 'deploy skep.yaml or a Compose project, and wait until it is healthy')
    .option('--detach', 'do not wait')
    .option('--pull', PULL)
    .option('-y, --yes', 'replace and delete resources without asking')
    .action(async (file: string | undefined, options: Flags<'detach' | 'pull' | 'yes'> & ManifestFlags) =>
      (await import('../apps/apply.js')).applyFile(resolveTarget(options), file ?? '.', {
        ...options,
        ...loadOptionsOf(options),
      }),
    );

  clientCommand(program, 'status [app]', 'list the apps, or show the instances and problems of one', READS)
    .option('--json', 'print JSON')
    .action(async (app: string | undefined, options: Flags<'json'>) =>
      (await import('../apps/status.js')).status(resolveTarget(options), app, options),
    );

  clientCommand(program, 'scale <app/service> <instances>', 'set the number of instances, until the next apply')
    .option('--detach', 'do not wait')
    .action(async (service: string, instances: string, options: Flags<'detach'>) =>
      (await import('../apps/scale.js')).scale(resolveTarget(options), service, instances, options),
    );

  clientCommand(program, 'restart <app[/service]>', 'replace instances with equal ones, as an update would')
    .option('--detach', 'do not wait')
    .action(async (subject: string, options: Flags<'detach'>) =>
      (await import('../apps/redeploy.js')).restart(resolveTarget(options), subject, options),
    );

  clientCommand(program, 'rollback <app> [revision]', 'deploy an earlier revision again (default: the last good one)')
    .option('--current-secrets', "use today's values of the secrets, not those that the revision had")
    .option('--detach', 'do not wait')
    .action(async (app: string, revision: string | undefined, options: Flags<'detach' | 'currentSecrets'>) =>
      (await import('../apps/redeploy.js')).rollback(resolveTarget(options), app, revision, options),
    );

  clientCommand(program, 'history <app[/name]>', "list an app's revisions, or a job's runs", READS)
    .option('--json', 'print JSON')
    .action(async (subject: string, options: Flags<'json'>) =>
      (await import('../apps/history.js')).history(resolveTarget(options), subject, options),
    );

  clientCommand(program, 'remove <app>', 'stop an app and forget it')
    .option('-y, --yes', 'do not ask first')
    .action(async (app: string, options: Flags<'yes'>) =>
      (await import('../apps/remove.js')).remove(resolveTarget(options), app, options),
    );
}
