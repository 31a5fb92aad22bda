// The `resources` and `providers` of a manifest. What their `with` may hold only the provider knows, so the server
// checks that, and is told the lines to report it at.
import * as z from 'zod';
import { findCycle } from './cycles.js';
import { type Mapping, mappingIn, type Value } from './mapping.js';
import { keyOf, type Path, quote, type Report } from './faults.js';
import { isUnset, listOf, mappingOf, matching, scalar, section, text, trueOrFalse } from './fields.js';
import { referencesIn } from './late-values.js';
import { didYouMean, NAME_PATTERN, NAME_RULE } from './names.js';
import { fullSource } from './provider-source.js';
import { type Declarations, dependenciesOf, parseReference } from './declarations.js';

const MAX_RESOURCES = 500;
const PLUGIN_NAME = /^[a-z0-9][a-z0-9-]{0,62}$/;

const settings = mappingOf('a mapping of attributes', z.unknown())
  .transform((all) => Object.fromEntries(Object.entries(all).filter(([, value]) => !isUnset(value))) as Mapping)
  .optional();

const ATTRIBUTE_PATH = /^[\w-]+(\.[^.[\]]+|\[\d+\]|\["[^"]+"\])*$/;
const PATH_STEP = /\["([^"]+)"\]|[^.[\]]+/g;

const attributePath = scalar('an attribute, such as tags, tags.owner or tags["a.b"]', (path) =>
  ATTRIBUTE_PATH.test(path) ? [...path.matchAll(PATH_STEP)].map(([step, quoted]) => quoted ?? step) : undefined,
);

const provisioner = section({
  type: matching('the name of a provisioner, such as local-exec', PLUGIN_NAME).describe(
    "The provisioner's name. skep runs the plugin `terraform-provisioner-TYPE`.",
  ),
  with: settings.describe("The provisioner's attributes."),
});

const resource = section({
  type: matching('a type such as random_password', /^[a-z0-9][a-z0-9-]{0,62}(_\w{1,200})?$/).describe(
    'The resource type, such as `random_password`. The part before the first `_` names the provider.',
  ),
  with: settings.describe("The resource's attributes and blocks."),
  provisioners: z
    .array(provisioner, 'must be a list of { type, with }')
    .optional()
    .describe('Provisioners that run in order after the provider has created the resource.'),
  moved_from: listOf(matching("a resource's earlier name", NAME_PATTERN))
    .optional()
    .describe("The resource's earlier name, or a list of earlier names. The renamed resource keeps its object."),
  import: text
    .refine((id) => id.trim() !== '', 'is empty')
    .optional()
    .describe('The ID of an existing object. skep takes over that object instead of creating a new object.'),
  protect: trueOrFalse
    .optional()
    .describe('With `true`, skep refuses any change that would replace or delete the object.'),
  ignore_changes: listOf(attributePath)
    .optional()
    .describe('Attributes that skep sets when it creates the object and never updates, or `all`.'),
});

const provider = section({
  source: matching('an address such as hashicorp/random or registry.example.com/team/name', /\S/)
    .refine(fullSource, 'must be an address such as hashicorp/random or registry.example.com/team/name')
    .transform((written) => fullSource(written)!)
    .optional()
    .describe(
      "The address from which the server fetches the provider, as `[HOST/]NAMESPACE/TYPE`. Default: the server's `--plugin-dir`.",
    ),
  version: matching('a constraint such as "~> 3.1"', /^[\w\s.,<>=!~+-]+$/)
    .optional()
    .describe('A version constraint as in Terraform, such as `~> 3.1`. Default: the newest version.'),
  with: settings.describe("The provider's settings."),
});

export const resourceKeys = {
  resources: mappingOf('a mapping of names to resources', resource)
    .meta({ propertyNames: { pattern: NAME_PATTERN.source } })
    .optional()
    .meta({
      description:
        'Objects that Terraform providers create for the app, by name. Use their attributes as `${{ resources.NAME.ATTRIBUTE }}`.',
      examples: [{ db_password: { type: 'random_password', with: { length: 32 } } }],
    }),
  providers: mappingOf('a mapping of names to providers', provider)
    .optional()
    .meta({
      description: 'The sources, versions and settings of the providers that the resources use, by name.',
      examples: [{ random: { source: 'hashicorp/random', version: '~> 3.1' } }],
    }),
};

type Written = z.output<z.ZodObject<typeof resourceKeys>>;

/** What is wrong with `${{ resources.REST }}`, as far as the manifest can tell. */
export function checkResourceReference(rest: string, root: Mapping): string | undefined {
  const [name = '', ...attribute] = rest.split('.');
  const declared = mappingIn(root.resources);
  if (!Object.hasOwn(declared, name)) {
    return `there is no resource ${quote(name)}${didYouMean(name, Object.keys(declared))}`;
  }
  return attribute.length > 0 && !attribute.includes('')
    ? undefined
    : `name an attribute, as in \${{ resources.${name}.id }}`;
}

function checkMoves({ resources }: Declarations, report: Report): void {
  const newNames = new Map<string, string>();
  for (const { name, movedFrom = [] } of resources) {
    for (const from of new Set(movedFrom)) {
      const path = ['resources', name, 'moved_from'];
      if (resources.some((other) => other.name === from)) report(path, `names ${from}, which is still in the manifest`);
      else if (newNames.has(from)) report(path, `names ${from}, which has moved to ${newNames.get(from)}`);
      newNames.set(from, name);
    }
  }
}

function checkDeclarations(declarations: Declarations, report: Report): void {
  const { resources, providers } = declarations;
  if (resources.length > MAX_RESOURCES)
    return report(['resources'], `an app may have at most ${MAX_RESOURCES} resources`);
  for (const { name } of resources) {
    if (!NAME_PATTERN.test(name)) report(['resources', name], `is not a valid name: ${NAME_RULE}`);
  }
  for (const { name } of providers) {
    if (!PLUGIN_NAME.test(name))
      report(['providers', name], 'must be the first word of a type, as "tls" is of tls_private_key');
  }
  checkMoves(declarations, report);
  const cycle = findCycle(new Map(resources.map((item) => [item.name, dependenciesOf(item, declarations)])));
  if (cycle) report(['resources', cycle[0]!], `makes a cycle: ${cycle.slice(0, 20).join(' needs ')}`);
}

function* placesIn(value: Value | undefined, path: Path): Generator<[Path, Value | undefined]> {
  yield [path, value];
  if (typeof value !== 'object' || value === null) return;
  const entries = Array.isArray(value) ? [...value.entries()] : Object.entries(value);
  for (const [step, item] of entries) yield* placesIn(item, [...path, step]);
}

/** Undefined for a manifest without resources. `root` is the manifest that `written` was parsed from. */
export function readDeclarations(
  written: Written,
  root: Mapping,
  { lineOf, report }: { lineOf: (path: Path) => number; report: Report },
): Declarations | undefined {
  const resources = Object.entries(written.resources ?? {}).map(([name, item]) => ({
    name,
    type: item.type,
    with: item.with ?? {},
    provisioners: (item.provisioners ?? []).map((step) => ({ type: step.type, with: step.with ?? {} })),
    ...(item.moved_from && { movedFrom: item.moved_from }),
    ...(item.import !== undefined && { import: item.import }),
    ...(item.protect !== undefined && { protect: item.protect }),
    ...(item.ignore_changes && {
      ignoreChanges: item.ignore_changes.some((path) => path.join() === 'all') ? ('all' as const) : item.ignore_changes,
    }),
  }));
  if (resources.length === 0) return undefined;
  const providers = Object.entries(written.providers ?? {}).map(([name, item]) => ({
    name,
    ...item,
    with: item.with ?? {},
  }));
  const placesUnder = (...keys: string[]): [Path, Value | undefined][] =>
    keys.flatMap((key) => [...placesIn(root[key], [key])]);
  const uses = placesUnder('env', 'services', 'jobs').flatMap(([path, value]) =>
    (typeof value === 'string' ? referencesIn(value) : [])
      .filter(parseReference)
      .map((reference) => ({ reference, path })),
  );
  const paths = [...placesUnder('resources', 'providers').map(([path]) => path), ...uses.map(({ path }) => path)];
  const declarations = {
    resources,
    providers,
    uses,
    lines: Object.fromEntries(paths.map((path) => [keyOf(path), lineOf(path)])),
  };
  checkDeclarations(declarations, report);
  return declarations;
}
