// What a manifest says about resources, once resources.ts has read it.
import * as z from 'zod';
import type { Mapping } from './mapping.js';
import { type Fault, keyOf, type Path } from './faults.js';
import { referencesIn } from './late-values.js';

const PREFIX = 'resources.';

/** Its keys are the provider's or the provisioner's. */
const settings = z.custom<Mapping>((value) => typeof value === 'object' && value !== null);

const declaredResource = z.object({
  name: z.string(),
  type: z.string(),
  with: settings,
  provisioners: z.array(z.object({ type: z.string(), with: settings })),
  /** Its earlier names. */
  movedFrom: z.array(z.string()).optional(),
  /** The id of an existing object. */
  import: z.string().optional(),
  protect: z.boolean().optional(),
  /** Paths of attributes. */
  ignoreChanges: z.union([z.literal('all'), z.array(z.array(z.string()))]).optional(),
});
export type Resource = z.infer<typeof declaredResource>;

export const resourceDeclarations = z.object({
  /** What to call the manifest in messages. */
  file: z.string().optional(),
  resources: z.array(declaredResource),
  providers: z.array(
    z.object({ name: z.string(), source: z.string().optional(), version: z.string().optional(), with: settings }),
  ),
  /** Where services and jobs refer to resources. */
  uses: z.array(z.object({ reference: z.string(), path: z.array(z.union([z.string(), z.int()])).readonly() })),
  /** By key, for all of the above. */
  lines: z.record(z.string(), z.int()),
});
export type Declarations = z.infer<typeof resourceDeclarations>;

export const NO_DECLARATIONS: Declarations = { resources: [], providers: [], uses: [], lines: {} };

export function providerNameOf(type: string): string {
  return type.split('_')[0]!;
}

/** The providers that come from a registry, and that some resource uses. */
export function fetchedProviders({
  providers,
  resources,
}: Declarations): { name: string; source: string; version?: string }[] {
  const used = new Set(resources.map(({ type }) => providerNameOf(type)));
  return providers.flatMap(({ name, source, version }) => (source && used.has(name) ? { name, source, version } : []));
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
  return [...new Set([...resourcesNamedIn([resource.with, resource.import, settings]), ...others])].sort();
}

/** A fault at the line of this key, or else of the nearest one that encloses it. */
export function faultAt({ lines }: Declarations, path: Path, cause: string): Fault {
  const enclosing = path
    .map((_, at) => keyOf(path.slice(0, path.length - at)))
    .find((key) => Object.hasOwn(lines, key));
  return { line: enclosing === undefined ? 1 : lines[enclosing]!, key: keyOf(path), cause };
}
