// Which cluster a command is about. Every command that talks to one passes through here.
import type { Command } from 'commander';
import { printable } from '../output/style.js';
import { findAdminFile, resolveTarget, type TargetOptions } from '../target.js';
import { UsageError } from '../usage-error.js';
import { contextFile, currentContextName, LOCAL_CONTEXT, requireContext } from './store.js';

export interface ClientTraits {
  /**
   * By default `the cluster`, so that a command which says nothing is announced. `a workload` lends its stderr to
   * one, and a script may rely on getting only that.
   */
  readonly changes?: 'the cluster' | 'a workload' | 'nothing';
  /** For what `skep dev` lacks, such as identities. */
  readonly prefersServer?: boolean;
}

const NAMING_OPTIONS = ['context', 'server', 'credentials'] as const;

/** What the command line and the environment name. */
function namedBy(command: Command): TargetOptions {
  const [flags, variables]: [TargetOptions, TargetOptions] = [{}, {}];
  // A flag counts wherever it stands, as in `skep --context prod status`.
  for (let at: Command | null = command; at; at = at.parent) {
    for (const name of NAMING_OPTIONS) {
      const given = at.getOptionValueSource(name) === 'cli' ? flags : variables;
      given[name] ??= at.getOptionValue(name) as string | undefined;
    }
  }
  return namedIn(flags, variables);
}

/** `--context` stands alone: it sets the variables aside. */
function namedIn(flags: TargetOptions, variables: TargetOptions): TargetOptions {
  const [server, credentials] = [flags.server ?? variables.server, flags.credentials ?? variables.credentials];
  if (flags.context !== undefined) {
    if (flags.server || flags.credentials)
      throw new UsageError('--context goes with neither --server nor --credentials');
    return { context: flags.context };
  }
  // As from `--server "$UNSET"`, which must not come to mean the current cluster.
  const empty = (['server', 'credentials'] as const).find((name) => flags[name] === '');
  if (empty && !server && !credentials) throw new UsageError(`--${empty} is empty: give it a value, or drop it`);
  if (flags.server || flags.credentials || !variables.context) return { server, credentials };
  if (server || credentials) {
    const other = server ? 'SKEP_SERVER' : 'SKEP_CREDENTIALS';
    throw new UsageError(`both SKEP_CONTEXT and ${other} name a cluster: unset one, or give --context`);
  }
  return { context: variables.context };
}

function choose(named: TargetOptions, { prefersServer }: ClientTraits): TargetOptions {
  if (named.server || named.credentials) return named;
  const context = named.context ?? (process.env.SKEP_DATA_DIR ? LOCAL_CONTEXT : currentContextName());
  requireContext(context);
  return { context, credentials: context === LOCAL_CONTEXT ? findAdminFile({ prefersServer }) : contextFile(context) };
}

/** The cluster that a command with these flags would use, for a command line that is not yet whole. */
export function chooseForFlags(flags: TargetOptions): TargetOptions {
  const variables = NAMING_OPTIONS.map((name) => [name, process.env[`SKEP_${name.toUpperCase()}`] || undefined]);
  return choose(namedIn(flags, Object.fromEntries(variables) as TargetOptions), {});
}

function isToBeAnnounced({ context }: TargetOptions, { changes }: ClientTraits, command: Command): boolean {
  if (changes === 'nothing' || command.getOptionValue('dryRun')) return false;
  return changes !== 'a workload' || process.stderr.isTTY || (context ?? LOCAL_CONTEXT) !== LOCAL_CONTEXT;
}

function announce(chosen: TargetOptions): void {
  const urls = printable(resolveTarget(chosen).urls.join(', '));
  process.stderr.write(`Cluster: ${chosen.context ? `${chosen.context} (${urls})` : urls}\n`);
}

/** Settles the command's options once, so that the cluster it announces is the one it changes. */
export async function runOnCluster(command: Command, traits: ClientTraits, run: () => unknown): Promise<void> {
  const chosen = choose(namedBy(command), traits);
  for (let at: Command | null = command; at; at = at.parent) {
    for (const name of NAMING_OPTIONS) at.setOptionValue(name, chosen[name]);
  }
  if (isToBeAnnounced(chosen, traits, command)) announce(chosen);
  try {
    await run();
  } catch (error) {
    throw (await import('./advice.js')).withAdvice(error, chosen);
  }
}
