// What a manifest says about resources, once resources.ts has read it.
import type { Mapping } from './document.js';
import { type Fault, keyOf, type Path } from './faults.js';
import { referencesIn } from './late-values.js';

const PREFIX = 'resources.';

export interface Resource {
  name: string;
  type: string;
  with: Mapping;
  provisioners: { type: string; with: Mapping }[];
}

export interface Declarations {
  /** What to call the manifest in messages. */
  file?: string;
  resources: Resource[];
  providers: { name: string; version?: string; with: Mapping }[];
  /** Where services and jobs refer to resources. */
  uses: { reference: string; path: Path }[];
  /** By key, for all of the above. */
  lines: Record<string, number>;
}

export const NO_DECLARATIONS: Declarations = { resources: [], providers: [], uses: [], lines: {} };

export function providerNameOf(type: string): string {
  return type.split('_')[0]!;
}

/** The parts of a reference, if it is to a resource. `attribute` goes on into lists and maps. */
export function parseReference(reference: string): { name: string; attribute: string[] } | undefined {
  const [name, ...attribute] = reference.slice(PREFIX.length).split('.');
  return reference.startsWith(PREFIX) ? { name: name!, attribute } : undefined;
}

function resourcesNamedIn(value: unknown): string[] {
  return referencesIn(value).flatMap((reference) => parseReference(reference)?.name ?? []);
}

/** The resources that must exist first. A provisioner may refer to its own resource. */
export function dependenciesOf(resource: Resource, { providers }: Pick<Declarations, 'providers'>): string[] {
  const settings = providers.find(({ name }) => name === providerNameOf(resource.type));
  const others = resourcesNamedIn(resource.provisioners).filter((name) => name !== resource.name);
  return [...new Set([...resourcesNamedIn([resource.with, settings]), ...others])].sort();
}

/** A fault at the line of this key, or else of the nearest one that encloses it. */
export function faultAt({ lines }: Declarations, path: Path, cause: string): Fault {
  const enclosing = path
    .map((_, at) => keyOf(path.slice(0, path.length - at)))
    .find((key) => Object.hasOwn(lines, key));
  return { line: enclosing === undefined ? 1 : lines[enclosing]!, key: keyOf(path), cause };
}
