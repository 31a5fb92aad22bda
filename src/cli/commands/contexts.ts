import type { Command } from 'commander';
import type { AddOptions } from '../contexts/manage.js';

export function register(program: Command): void {
  const context = program.command('context').description('name clusters, and choose the one that commands go to');
  const load = (): Promise<typeof import('../contexts/manage.js')> => import('../contexts/manage.js');

  context
    .command('list')
    .description('list the contexts, and show which is current')
    .option('--json', 'print JSON')
    .action(async (options: { json?: boolean }) => (await load()).list(options));
  context
    .command('use <name>')
    .description('send commands to this cluster from now on; `local` is the one on this machine')
    .action(async (name: string) => (await load()).use(name));
  context
    .command('add <name>')
    .description("keep a copy of a cluster's credentials under a name")
    .option('--credentials <file>', 'from `skep credentials create`')
    .option('--server <url>', 'the server, or several with commas (default: those in the credentials)')
    .option('--use', 'also make it current')
    .option('-y, --yes', 'replace a context of that name without asking')
    .action(async (name: string, options: AddOptions) => (await load()).add(name, options));
  context
    .command('remove <name>')
    .description('forget a context and its credentials')
    .option('-y, --yes', 'do not ask first')
    .action(async (name: string, options: { yes?: boolean }) => (await load()).remove(name, options));
}
