import { Argument, type Command } from 'commander';
import { SCRIPTS } from '../completion/scripts.js';

export function register(program: Command): void {
  program
    .command('completion')
    .description('print a shell script that completes commands, flags and names')
    .addArgument(new Argument('<shell>', 'the shell that will run the script').choices(Object.keys(SCRIPTS)))
    .action((shell: keyof typeof SCRIPTS) => void process.stdout.write(SCRIPTS[shell]));

  program
    .command('__complete [words...]', { hidden: true })
    .action(async (words: string[]) => (await import('../completion/complete.js')).complete(program, words));
}
