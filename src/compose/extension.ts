// `x-skep`: keys of a manifest, written into a Compose file.
import { isMapping } from '../manifest/mapping.js';
import type { Path } from '../manifest/faults.js';
import type { Fields, Written } from './draft.js';
import { entriesOf, isEntries, isList, type Node, type Origin } from './nodes.js';

/** A service with any of these is a job. */
export const JOB_KEYS = ['schedule', 'on_deploy', 'timeout', 'retries'];
/** Lists that add to what the Compose keys gave. Any other value takes its place, but for a mapping's other entries. */
const ADDED = new Set(['routes', 'ports', 'aliases', 'after', 'env_file', 'tmpfs']);

/** A manifest reads these as the same text either way, but `skep init` would put quotes around a string. */
function unquoted(text: string): string | number | boolean {
  if (text === 'true' || text === 'false') return text === 'true';
  return /^[\d.]+$/.test(text) && String(Number(text)) === text ? Number(text) : text;
}

function writtenAs(node: Node, path: Path, origins: [Path, Origin][]): Written {
  const { value } = node;
  origins.push([path, node.at]);
  if (isList(value)) return value.map((item, at) => writtenAs(item, [...path, at], origins));
  if (!isEntries(value)) return value === null ? null : unquoted(value);
  return Object.fromEntries([...value].map(([key, item]) => [key, writtenAs(item, [...path, key], origins)]));
}

export function applyExtension(extension: Node | undefined, fields: Fields, origins: [Path, Origin][]): void {
  for (const [key, node] of entriesOf(extension)) {
    const [before, given] = [fields[key], writtenAs(node, [key], origins)];
    if (given === null || given === 'null' || given === '~') delete fields[key];
    // The first of `ports` is where a route leads by default, and the index of an item finds its line.
    else if (ADDED.has(key) && Array.isArray(before)) fields[key] = [...[given].flat(), ...before];
    else fields[key] = isMapping(before) && isMapping(given) ? { ...before, ...given } : given;
  }
}
