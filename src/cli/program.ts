import { Command, CommanderError } from 'commander';
import { messageOf } from '../platform/errors.js';
import { acceptLeadingContext } from './options.js';
import { UsageError } from './usage-error.js';

declare const SKEP_VERSION: string;

/** Each file in commands/ adds its commands to the program, and imports what they run only inside their actions. */
export type CommandGroup = [names: string[], load: () => Promise<{ register: (program: Command) => void }>];

const DAEMONS = new Set<unknown>(['dev', 'server', 'cell', 'router', 'agent']);

export async function programOf(groups: CommandGroup[]): Promise<Command> {
  const program = new Command('skep')
    .description('Keeps services running and runs jobs.')
    .version(SKEP_VERSION)
    .enablePositionalOptions()
    .exitOverride();
  acceptLeadingContext(program);
  for (const [, load] of groups) (await load()).register(program);
  return program;
}

async function parse(groups: CommandGroup[], args: string[]): Promise<void> {
  const wanted = groups.filter(([names]) => names.includes(args[0] ?? ''));
  const program = await programOf(wanted.length > 0 ? wanted : groups);
  await program.parseAsync(args, { from: 'user' });
}

function report(error: unknown): number {
  // Commander has printed its own message, or the help that was asked for.
  if (error instanceof CommanderError) return error.exitCode === 0 ? 0 : 2;
  process.stderr.write(`skep: ${messageOf(error)}\n`);
  return error instanceof UsageError ? 2 : 1;
}

/** Runs the command that this process was given, and sets its exit status. */
export async function runCommand(groups: CommandGroup[]): Promise<void> {
  // Nothing ends for want of a place to complain, and a daemon outlives its output: a full disk, or a logger that died.
  process.stderr.on('error', () => {});
  process.stdout.on('error', (error: NodeJS.ErrnoException) => {
    // A reader that has seen enough, as in `skep logs app | head`, is no failure.
    if (!DAEMONS.has(process.argv[2])) process.exit(error.code === 'EPIPE' ? 0 : report(error));
  });

  try {
    await parse(groups, process.argv.slice(2));
  } catch (error) {
    process.exitCode = report(error);
  }
}
