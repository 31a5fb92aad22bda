import { type Command, InvalidArgumentError } from 'commander';
import { clientCommand } from '../options.js';
import { resolveTarget, type TargetOptions } from '../target.js';

type Flags<Name extends string> = TargetOptions & Partial<Record<Name, boolean>>;

function addVar(text: string, earlier: Record<string, string> = {}): Record<string, string> {
  const [, name, value] = /^([^=]+)=(.*)$/s.exec(text) ?? [];
  if (name === undefined) throw new InvalidArgumentError('Write it as NAME=VALUE.');
  return { ...earlier, [name]: value! };
}

export function register(program: Command): void {
  program
    .command('init')
    .description('write a skep.yaml for the current folder')
    .action(async () => (await import('../apps/init.js')).init());

  clientCommand(program, 'apply [file]', 'deploy a manifest (default: skep.yaml), and wait until it is healthy')
    .option('--app <name>', "deploy under this name instead of the manifest's")
    .option('--var <name=value>', "set one of the manifest's vars (repeatable)", addVar)
    .option('--detach', 'do not wait')
    .action(
      async (file: string | undefined, options: Flags<'detach'> & { app?: string; var?: Record<string, string> }) => {
        const { applyFile } = await import('../apps/apply.js');
        await applyFile(resolveTarget(options), file ?? '.', {
          app: options.app,
          vars: options.var,
          detach: options.detach,
        });
      },
    );

  clientCommand(program, 'status [app]', 'list the apps, or show the instances and problems of one')
    .option('--json', 'print JSON')
    .action(async (app: string | undefined, options: Flags<'json'>) =>
      (await import('../apps/status.js')).status(resolveTarget(options), app, options),
    );

  clientCommand(program, 'scale <app/service> <instances>', 'set the number of instances, until the next apply')
    .option('--detach', 'do not wait')
    .action(async (service: string, instances: string, options: Flags<'detach'>) =>
      (await import('../apps/scale.js')).scale(resolveTarget(options), service, instances, options),
    );

  clientCommand(program, 'remove <app>', 'stop an app and forget it')
    .option('-y, --yes', 'do not ask first')
    .action(async (app: string, options: Flags<'yes'>) =>
      (await import('../apps/remove.js')).remove(resolveTarget(options), app, options),
    );
}
