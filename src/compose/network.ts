// The names by which services call each other, and the order in which they start.
import { quote } from '../manifest/faults.js';
import { type Context, type Draft, literal } from './draft.js';
import { entriesOf, flagAt, itemsOf, type Node, nodeAt, refuse, textAt, textOf, textsIn } from './nodes.js';
import { replicasOf } from './process.js';
import { isExternal } from './secrets.js';

export const COMPLETED = 'service_completed_successfully';
const CONDITIONS = ['service_started', 'service_healthy', COMPLETED];

export interface Dependency {
  readonly node: Node;
  readonly service: string;
  readonly condition: string;
  /** From `links`. */
  readonly alias?: string;
}

export function dependenciesOf(service: Node, { project }: Context): Dependency[] {
  const links = itemsOf(nodeAt(service, 'links')).map((node) => {
    const [name, alias] = textOf(node).split(':');
    return { node, service: name!, alias, condition: CONDITIONS[0]!, isRequired: true };
  });
  const declared = [...entriesOf(nodeAt(service, 'depends_on'))].map(([name, node]) => {
    const condition = textAt(node, 'condition') ?? CONDITIONS[0]!;
    if (!CONDITIONS.includes(condition)) refuse(node, `its condition must be one of ${CONDITIONS.join(', ')}`);
    return { node, service: name, condition, isRequired: flagAt(node, 'required') !== false };
  });
  return [...links, ...declared].filter(({ node, service: name, isRequired }) => {
    if (project.services.has(name) || !isRequired) return project.services.has(name);
    const profiles = textsIn(nodeAt(project.root, 'services', name, 'profiles'));
    return refuse(
      node,
      profiles.length > 0 ? `${name} runs only with --profile ${profiles[0]}` : `there is no service ${quote(name)}`,
    );
  });
}

function translateNetworks(draft: Draft, { project, findings }: Context): void {
  const mode = textAt(draft.service, 'network_mode') ?? 'default';
  if (mode === 'host') {
    refuse(
      draft.at('network_mode')!,
      'a container cannot use the machine\'s own network. Remove the line, and list what it serves under "ports"',
    );
  }
  if (mode.includes(':'))
    refuse(
      draft.at('network_mode')!,
      "a container cannot use another's network. Remove the line, and call that service by its name",
    );
  const joined = [...entriesOf(draft.at('networks'))];
  for (const [, node] of joined) {
    const fixed = nodeAt(node, 'ipv4_address') ?? nodeAt(node, 'ipv6_address');
    if (fixed)
      findings.fault(fixed, `skep chooses the addresses. Remove the line, and call the service as ${draft.name}`);
  }
  const definitions = (joined.length > 0 ? joined.map(([name]) => name) : ['default']).map((name) =>
    nodeAt(project.root, 'networks', name),
  );
  for (const definition of definitions) {
    if (definition && isExternal(definition)) {
      findings.warn(
        definition,
        'skep joins no outside network. Other apps call a service as SERVICE.APP.internal, once its x-skep lists them under "allow"',
      );
    }
  }
  if (joined.length > 0) findings.skipped.add("networks (all of an app's services share one)");
  if (mode === 'none' || definitions.every((definition) => flagAt(definition, 'internal'))) {
    draft.set('egress', [], draft.at('network_mode') ?? draft.at('networks'));
    // Under Docker, a service's networks are not those of its build.
    if (draft.fields.build) draft.put('build', 'egress', [{ to: '0.0.0.0/0' }], draft.service);
  }
}

function translateHosts(draft: Draft, { findings }: Context): void {
  const hosts = itemsOf(draft.at('extra_hosts')).flatMap((node) => {
    const [, name, address] =
      /^([^\s=:]+)[=:]\[?([^\s\]]+)\]?$/.exec(textOf(node)) ?? refuse(node, 'must have the form NAME=ADDRESS');
    if (address !== 'host-gateway') return `${address} ${name}\n`;
    findings.warn(
      node,
      `${name} will not resolve, since the service may run on any machine. Call the address of the one that you mean`,
    );
    return [];
  });
  if (hosts.length > 0) {
    draft.put(
      'files',
      '/etc/hosts',
      literal(`127.0.0.1 localhost\n::1 localhost\n${hosts.join('')}`),
      draft.at('extra_hosts')!,
    );
  }
  const [servers, search, options] = ['dns', 'dns_search', 'dns_opt'].map((key) =>
    [...new Set(textsIn(draft.at(key)))].filter(Boolean),
  );
  const lines = [
    ...servers!.map((server) => `nameserver ${server}`),
    ...(search!.length > 0 ? [`search ${search!.join(' ')}`] : []),
    ...(options!.length > 0 ? [`options ${options!.join(' ')}`] : []),
  ];
  if (servers!.length > 0) draft.put('files', '/etc/resolv.conf', literal(`${lines.join('\n')}\n`), draft.at('dns')!);
  else for (const key of ['dns_search', 'dns_opt'].filter((one) => draft.at(one))) findings.skipped.add(key);
}

function aliasesOf(draft: Draft, links: readonly Dependency[]): [string, Node][] {
  const ofNetworks = [...entriesOf(draft.at('networks')).values()].flatMap((network) =>
    itemsOf(nodeAt(network, 'aliases')),
  );
  const nodes = [draft.at('container_name'), draft.at('hostname'), ...ofNetworks].filter((node) => node !== undefined);
  const names: [string | undefined, Node][] = [
    [draft.written, draft.service],
    ...nodes.map((node): [string, Node] => [textOf(node), node]),
    ...links.map(({ alias, node }): [string | undefined, Node] => [alias, node]),
  ];
  return names.filter((entry): entry is [string, Node] => Boolean(entry[0]) && entry[0]!.toLowerCase() !== draft.name);
}

/**
 * A service's names lead only to instances that are healthy, and not to an address that one could listen on. So one that
 * uses its own name, as in `pg_isready -h db`, must find itself under it.
 */
function namesItself(draft: Draft, names: readonly string[]): boolean {
  const wordsIn = (texts: Iterable<string>): string[] => [...texts].flatMap((text) => text.split(/[^\w.-]+/));
  const own = ['command', 'entrypoint'].flatMap((key) => textsIn(draft.at(key)));
  const settings = replicasOf(draft) > 1 ? [] : [...own, ...draft.variables.values()];
  return wordsIn([...textsIn(draft.at('healthcheck', 'test')), ...settings]).some((word) => names.includes(word));
}

/** `dependents` are the dependencies of other services on this one. */
export function translateNetwork(draft: Draft, dependents: readonly Dependency[], context: Context): void {
  context.findings.attempt(() => translateNetworks(draft, context));
  translateHosts(draft, context);
  if (draft.isJob) return;
  const aliases = aliasesOf(draft, dependents);
  for (const [alias, node] of aliases) {
    // Several services may have one host name, which then leads to none of them.
    const isShared =
      node === draft.at('hostname') &&
      [...context.project.services].some(
        ([name, other]) => other !== draft.service && [name, textAt(other, 'hostname')].includes(alias),
      );
    if (!isShared && alias !== 'localhost') draft.add('aliases', alias, node);
  }
  const needsName =
    draft.at('extra_hosts') !== undefined || namesItself(draft, [draft.name, ...aliases.map(([alias]) => alias)]);
  draft.set(
    'hostname',
    textAt(draft.service, 'hostname') ?? (needsName ? draft.name : undefined),
    draft.at('hostname'),
  );
}
