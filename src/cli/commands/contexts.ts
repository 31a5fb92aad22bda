import type { Command } from 'commander';
import type { AddOptions } from '../contexts/manage.js';

export function register(program: Command): void {
  const context = program
    .command('context')
    .description('give clusters names, and choose the cluster that commands use');
  const load = (): Promise<typeof import('../contexts/manage.js')> => import('../contexts/manage.js');

  context
    .command('list')
    .description('list the contexts, and show which is current')
    .option('--json', 'print JSON')
    .action(async (options: { json?: boolean }) => (await load()).list(options));
  context
    .command('use')
    .argument('<name>', "the context's name; `local` is the cluster on this machine")
    .description('make a context current, so that later commands use its cluster')
    .action(async (name: string) => (await load()).use(name));
  context
    .command('add')
    .argument('<name>', 'a name for the context')
    .description("save a copy of a cluster's credentials as a named context")
    .option('--credentials <file>', 'a credentials file from `skep credentials create`')
    .option('--server <url>', "the server's URL, or several with commas (default: the URLs in the credentials)")
    .option('--use', 'also make the new context current')
    .option('-y, --yes', 'replace a context of that name without asking')
    .action(async (name: string, options: AddOptions) => (await load()).add(name, options));
  context
    .command('remove')
    .argument('<name>', "the context's name")
    .description('delete a context and its copy of the credentials')
    .option('-y, --yes', 'do not ask for confirmation')
    .action(async (name: string, options: { yes?: boolean }) => (await load()).remove(name, options));
}
