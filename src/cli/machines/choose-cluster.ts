import type { Survey } from '../../machine/remote.js';
import type { Context } from '../contexts/store.js';

export interface Situation {
  readonly destination: string;
  /** For naming a new context. */
  readonly host: string;
  readonly machine: Pick<Survey, 'roles' | 'hasStore' | 'ca'>;
  readonly contexts: readonly Context[];
  /** By `--context`. It need not exist. */
  readonly named: string | undefined;
  readonly current: string;
}

export type Choice =
  | { readonly kind: 'join'; readonly context: Context }
  /** The machine is to be, or is, a server. Its cluster may have a context already. */
  | { readonly kind: 'serve'; readonly name: string; readonly context?: Context };

function freeName(host: string, contexts: readonly Context[]): string {
  const base =
    host
      .toLowerCase()
      .replaceAll(/[^a-z\d._-]/g, '-')
      .replace(/^[^a-z\d]+/, '')
      .slice(0, 90) || 'cluster';
  const isTaken = (name: string): boolean => name === 'local' || contexts.some((context) => context.name === name);
  let name = base;
  for (let number = 2; isTaken(name); number++) name = `${base}-${number}`;
  return name;
}

/** The context for a cluster that came back from a backup. Another cluster's is never replaced. */
export function nameForRestored(
  ca: string | undefined,
  { host, contexts, named }: Pick<Situation, 'host' | 'contexts' | 'named'>,
): string {
  const own = contexts.filter(({ target }) => target.tls?.ca === ca);
  if (named === undefined) return own[0]?.name ?? freeName(host, contexts);
  const isTaken = contexts.some((context) => context.name === named && !own.includes(context));
  return isTaken ? freeName(named, contexts) : named;
}

/** What `setup` is to make of a machine. One that belongs to a cluster stays in it. */
export function chooseCluster({ destination, host, machine, contexts, named, current }: Situation): Choice {
  const wanted = contexts.find(({ name }) => name === (named ?? current));
  const owns = ({ target, machines }: Context): boolean =>
    machine.ca ? target.tls?.ca === machine.ca : machine.roles.length > 0 && machines.includes(destination);
  const own = wanted && owns(wanted) ? wanted : contexts.find(owns);
  const isServer = machine.hasStore || machine.roles.includes('server');

  const isForeign = named !== undefined && (wanted ? own !== wanted : !isServer);
  if ((isForeign && (machine.ca || isServer)) || (machine.ca && !own && !isServer)) {
    throw new Error(
      `${destination} belongs to ${own ? `the cluster ${own.name}` : 'another cluster'}. ` +
        'To take it from there, with the loss of its data, run `sudo skep uninstall --purge` on it.',
    );
  }
  if (isServer) {
    const context = named === undefined || own?.name === named ? own : undefined;
    return { kind: 'serve', name: context?.name ?? named ?? freeName(host, contexts), context };
  }
  const joined = named === undefined ? (own ?? wanted) : wanted;
  if (joined) return { kind: 'join', context: joined };
  if (named === undefined && contexts.length > 0) {
    const names = contexts.map(({ name }) => name).join(', ');
    throw new Error(`say with --context which cluster ${destination} is to join (${names}), or name a new one with it`);
  }
  return { kind: 'serve', name: named ?? freeName(host, contexts) };
}
