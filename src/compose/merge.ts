// How a later file, or a service that extends another, changes what came before.
import { entriesOf, isEntries, isList, mapEntries, type Node, toLongForm, textOf } from './nodes.js';

export const RESET = '!reset';
export const TAGS = [RESET, '!override'];

/** Lists that are replaced. Others grow, and whoever reads one keeps the last of entries for the same thing. */
const REPLACED = new Set(['command', 'entrypoint', 'test']);
/** Their values are variables, where "no value" has a meaning of its own. */
const VARIABLES = new Set(['environment', 'args']);

export function merged(base: Node | undefined, over: Node, key = ''): Node {
  if (!base || base.value === null || over.tag) return over;
  // A mapping under such a key has a name that the user chose, as a network called "test" does.
  if (REPLACED.has(key) && !isEntries(base.value)) return over;
  if (over.value === null) return base;
  if (isList(base.value) && isList(over.value)) return { ...base, value: [...base.value, ...over.value] };
  if (!isEntries(base.value) || !isEntries(over.value)) return over;
  const entries = new Map(base.value);
  for (const [name, item] of over.value) {
    const isOwnList = key === 'x-skep' && !isEntries(item.value);
    entries.set(
      name,
      VARIABLES.has(key) || isOwnList ? item : merged(entries.get(name), item, key === 'services' ? '' : name),
    );
  }
  return { ...base, value: entries };
}

/** Once all is merged, a key that was reset is no key. */
export function withoutResets(node: Node): Node {
  if (!isEntries(node.value)) return node;
  const kept = [...node.value].filter(([, item]) => item.tag !== RESET);
  return { ...node, value: new Map(kept.map(([key, item]) => [key, withoutResets(item)])) };
}

function asMapping(node: Node, entryOf: (item: Node) => [string, Node]): Node {
  return isList(node.value) ? { ...node, value: new Map(node.value.map(entryOf)) } : node;
}

function asVariables(node: Node): Node {
  return asMapping(node, (item) => {
    const [name, ...rest] = textOf(item).split('=');
    return [name!, { at: item.at, value: rest.length > 0 ? rest.join('=') : null }];
  });
}

function asList(node: Node): Node {
  return typeof node.value === 'string' ? { ...node, value: [{ ...node, tag: undefined }] } : node;
}

function asBuild(node: Node): Node {
  if (typeof node.value === 'string') return toLongForm(node, { context: node.value });
  return node.value === null ? node : mapEntries(node, (item, key) => (key === 'args' ? asVariables(item) : item));
}

/** `NAME=ADDRESS` or `NAME:ADDRESS`, for each address of each name. */
function asHosts(node: Node): Node {
  if (!isEntries(node.value)) return node;
  const hosts = [...node.value].flatMap(([name, item]) =>
    (isList(item.value) ? item.value : [item]).map((address) => ({ ...address, value: `${name}=${textOf(address)}` })),
  );
  return { ...node, value: hosts };
}

const started = (item: Node): Node => toLongForm(item, { condition: 'service_started', required: 'true' });

const NORMALIZERS = new Map<string, (node: Node) => Node>(
  Object.entries({
    build: asBuild,
    environment: asVariables,
    sysctls: asVariables,
    depends_on: (node: Node) => asMapping(node, (item) => [textOf(item), started(item)]),
    networks: (node: Node) => asMapping(node, (item) => [textOf(item), { ...item, value: null }]),
    env_file: asList,
    tmpfs: asList,
    dns: asList,
    dns_search: asList,
    extra_hosts: asHosts,
  }),
);

/** Gives one form to each key of a service that has several, so that any two can be merged. */
export function normalizeService(service: Node): Node {
  if (entriesOf(service).size === 0) return service;
  return mapEntries(service, (item, key) => NORMALIZERS.get(key)?.(item) ?? item);
}
