import { type Command, InvalidArgumentError, Option } from 'commander';
import type { LoadOptions } from '../apps/load-manifest.js';
import type { ClientTraits } from '../contexts/choose.js';
import { clientCommand, READS, repeatable } from '../options.js';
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
    .addOption(
      repeatable(
        new Option('-f, --file <path>', 'read this Compose file; each later file is merged over the earlier files'),
        add,
      ),
    )
    .addOption(repeatable(new Option('--profile <name>', 'include the services of this Compose profile'), add))
    .option('--env <name>', 'use this environment of the manifest or Compose project');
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
    .option('--app <name>', 'use this app name instead of the name in the manifest')
    .addOption(repeatable(new Option('--var <name=value>', "set one of the manifest's vars"), addVar));
}

const PULL = 'look up every image tag and provider version again, even if the manifest is unchanged';

const FILE = 'a manifest, a Compose file, or a folder that holds one (default: the current folder)';

export function register(program: Command): void {
  withComposeFlags(
    clientCommand(program, 'init', 'write a skep.yaml and a .skepignore for the project in the current folder', READS),
  ).action(async (options: TargetOptions & ComposeFlags) =>
    (await import('../init/init.js')).init(resolveTarget(options), loadOptionsOf(options)),
  );

  manifestCommand(program, 'plan', 'show what an apply would change, and whether the cells have room', READS)
    .argument('[file]', FILE)
    .option('--pull', PULL)
    .option('--json', 'print JSON')
    .action(async (file: string | undefined, options: Flags<'json' | 'pull'> & ManifestFlags) =>
      (await import('../apps/plan.js')).plan(resolveTarget(options), file ?? '.', {
        ...options,
        ...loadOptionsOf(options),
      }),
    );

  manifestCommand(program, 'apply', 'deploy a manifest or a Compose project, and wait until the app is healthy')
    .argument('[file]', FILE)
    .option('--detach', 'return without waiting for the deploy')
    .option('--pull', PULL)
    .option('-y, --yes', 'replace and delete resources without asking')
    .action(async (file: string | undefined, options: Flags<'detach' | 'pull' | 'yes'> & ManifestFlags) =>
      (await import('../apps/apply.js')).applyFile(resolveTarget(options), file ?? '.', {
        ...options,
        ...loadOptionsOf(options),
      }),
    );

  clientCommand(
    program,
    'status',
    "list the apps, or show one app's instances, traffic, certificates, jobs and problems",
    READS,
  )
    .argument('[app]', 'the app to show (default: list all apps)')
    .option('--json', 'print JSON')
    .action(async (app: string | undefined, options: Flags<'json'>) =>
      (await import('../apps/status.js')).status(resolveTarget(options), app, options),
    );

  clientCommand(program, 'scale', "set a service's number of instances until the next apply")
    .argument('<app/service>', 'the service, such as shop/web')
    .argument('<instances>', 'the number of instances')
    .option('--detach', 'return without waiting for the deploy')
    .action(async (service: string, instances: string, options: Flags<'detach'>) =>
      (await import('../apps/scale.js')).scale(resolveTarget(options), service, instances, options),
    );

  clientCommand(program, 'restart', 'replace the instances of an app or service in a rollout')
    .argument('<app[/service]>', 'an app such as shop, or one service such as shop/web')
    .option('--detach', 'return without waiting for the deploy')
    .action(async (subject: string, options: Flags<'detach'>) =>
      (await import('../apps/redeploy.js')).restart(resolveTarget(options), subject, options),
    );

  clientCommand(program, 'rollback', 'deploy an earlier revision again')
    .argument('<app>', "the app's name")
    .argument(
      '[revision]',
      'a revision from `skep history` (default: the previous live revision, or during a deploy the live one)',
    )
    .option('--current-secrets', "use the secrets' current values instead of the values that the revision had")
    .option('--detach', 'return without waiting for the deploy')
    .action(async (app: string, revision: string | undefined, options: Flags<'detach' | 'currentSecrets'>) =>
      (await import('../apps/redeploy.js')).rollback(resolveTarget(options), app, revision, options),
    );

  clientCommand(
    program,
    'history',
    "list the revisions of an app or service with who made them and why, or a job's runs",
    READS,
  )
    .argument('<app[/name]>', 'an app such as shop, or a service or job such as shop/web')
    .option('--json', 'print JSON')
    .action(async (subject: string, options: Flags<'json'>) =>
      (await import('../apps/history.js')).history(resolveTarget(options), subject, options),
    );

  clientCommand(
    program,
    'remove',
    "stop an app's instances and runs, and delete the app except for its volumes and secrets",
  )
    .argument('<app>', "the app's name")
    .option('-y, --yes', 'do not ask for confirmation')
    .action(async (app: string, options: Flags<'yes'>) =>
      (await import('../apps/remove.js')).remove(resolveTarget(options), app, options),
    );
}
