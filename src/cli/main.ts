#!/usr/bin/env node
import { Command, CommanderError } from 'commander';
import { acceptLeadingContext } from './options.js';
import { UsageError } from './usage-error.js';

declare const SKEP_VERSION: string;

/** Each file in commands/ adds its commands to the program, and imports what they run only inside their actions. */
type CommandGroup = () => Promise<{ register: (program: Command) => void }>;

const groups: [names: string[], load: CommandGroup][] = [
  [['dev', 'cell'], () => import('./commands/daemons.js')],
  [['server'], () => import('./commands/server.js')],
  [['router'], () => import('./commands/router.js')],
  [
    ['init', 'plan', 'apply', 'status', 'scale', 'restart', 'rollback', 'history', 'remove'],
    () => import('./commands/apps.js'),
  ],
  [['build'], () => import('./commands/builds.js')],
  [['setup', 'upgrade', 'install', 'uninstall', 'doctor'], () => import('./commands/machines.js')],
  [['context'], () => import('./commands/contexts.js')],
  [['secret', 'local-ca'], () => import('./commands/secrets.js')],
  [['settings'], () => import('./commands/settings.js')],
  [['run', 'logs'], () => import('./commands/work.js')],
  [['problems', 'alerts', 'routers', 'servers'], () => import('./commands/problems.js')],
  [['events', 'ui'], () => import('./commands/ui.js')],
  [['exec', 'forward', 'cp'], () => import('./commands/exec.js')],
  [['cells', 'drain', 'uncordon', 'rebalance', 'why', 'resume'], () => import('./commands/cells.js')],
  [['volume'], () => import('./commands/volumes.js')],
  [['agent', 'node-config'], () => import('./commands/agent.js')],
  [['token', 'credentials'], () => import('./commands/identity.js')],
  [['backup', 'restore', 'key'], () => import('./commands/storage.js')],
  [['lrp', 'task', 'domain'], () => import('./commands/raw-model.js')],
  [['resources'], () => import('./commands/resources.js')],
  [['completion'], () => import('./commands/completion.js')],
  [['plugin'], () => import('./commands/plugin.js')],
];

const DAEMONS = new Set<unknown>(['dev', 'server', 'cell', 'router', 'agent']);

async function main(args: string[]): Promise<void> {
  const program = new Command('skep')
    .description('Keeps services running and runs jobs.')
    .version(SKEP_VERSION)
    .enablePositionalOptions()
    .exitOverride();
  acceptLeadingContext(program);
  const wanted = groups.filter(([names]) => names.includes(args[0] ?? ''));
  for (const [, load] of wanted.length > 0 ? wanted : groups) (await load()).register(program);
  await program.parseAsync(args, { from: 'user' });
}

function report(error: unknown): number {
  // Commander has printed its own message, or the help that was asked for.
  if (error instanceof CommanderError) return error.exitCode === 0 ? 0 : 2;
  process.stderr.write(`skep: ${error instanceof Error ? error.message : String(error)}\n`);
  return error instanceof UsageError ? 2 : 1;
}

// Nothing ends for want of a place to complain, and a daemon outlives its output: a full disk, or a logger that has gone.
process.stderr.on('error', () => {});
process.stdout.on('error', (error: NodeJS.ErrnoException) => {
  // A reader that has seen enough, as in `skep logs app | head`, is no failure.
  if (!DAEMONS.has(process.argv[2])) process.exit(error.code === 'EPIPE' ? 0 : report(error));
});

try {
  await main(process.argv.slice(2));
} catch (error) {
  process.exitCode = report(error);
}
