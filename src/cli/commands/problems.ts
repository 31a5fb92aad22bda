import type { Command } from 'commander';
import { clientCommand, READS } from '../options.js';
import { resolveTarget, type TargetOptions } from '../target.js';

type Flags = TargetOptions & { json?: boolean; yes?: boolean };

export function register(program: Command): void {
  clientCommand(program, 'problems [app]', 'list what is wrong now, and exit 1 if anything is', READS)
    .option('--json', 'print JSON')
    .action(async (app: string | undefined, options: Flags) =>
      (await import('../problems/problems.js')).showProblems(resolveTarget(options), app, options),
    );

  const alerts = program.command('alerts').description('check that alerts arrive');
  clientCommand(alerts, 'test', 'post a test message to the setting alerts.webhook').action(async (options: Flags) =>
    (await import('../problems/problems.js')).sendTestAlert(resolveTarget(options)),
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
    clientCommand(parent, 'remove <name>', `forget a ${kind} that is gone for good`)
      .option('-y, --yes', 'do not ask')
      .action(async (name: string, _options: Flags, command: Command) => {
        const options = command.optsWithGlobals<Flags>();
        return (await import('../problems/machines.js')).forget(resolveTarget(options), kind, name, options);
      });
  }
}
