import type { Command } from 'commander';
import { clientCommand, READS } from '../options.js';
import { resolveTarget, type TargetOptions } from '../target.js';

type Flags = TargetOptions & { json?: boolean; yes?: boolean };

export function register(program: Command): void {
  clientCommand(program, 'problems', 'list the current problems, and exit with 1 if there are any', READS)
    .argument('[app]', 'list only the problems of this app, or of a service or job such as shop/web')
    .option('--json', 'print JSON')
    .action(async (app: string | undefined, options: Flags) =>
      (await import('../problems/problems.js')).showProblems(resolveTarget(options), app, options),
    );

  const alerts = program.command('alerts').description('check that alerts arrive');
  clientCommand(alerts, 'test', 'post a test message to the URL in the setting alerts.webhook').action(
    async (options: Flags) => (await import('../problems/problems.js')).sendTestAlert(resolveTarget(options)),
  );

  const routers = clientCommand(program, 'routers', 'list the routers', READS)
    .option('--json', 'print JSON')
    .action(async (options: Flags) =>
      (await import('../problems/machines.js')).showRouters(resolveTarget(options), options),
    );

  const servers = clientCommand(program, 'servers', 'list the active server and its standbys', READS)
    .option('--json', 'print JSON')
    .action(async (options: Flags) =>
      (await import('../problems/machines.js')).showServers(resolveTarget(options), options),
    );

  for (const [kind, parent] of [['router', routers] as const, ['server', servers] as const]) {
    clientCommand(parent, 'remove', `remove a ${kind} that is gone for good from the cluster's list`)
      .argument('<name>', `a name from \`skep ${kind}s\``)
      .option('-y, --yes', 'do not ask for confirmation')
      .action(async (name: string, _options: Flags, command: Command) => {
        const options = command.optsWithGlobals<Flags>();
        return (await import('../problems/machines.js')).forget(resolveTarget(options), kind, name, options);
      });
  }
}
