// `environments`: named sets of an app's name and vars, of which each reading takes one.
import * as z from 'zod';
import { isMapping, type Mapping, mappingIn } from './mapping.js';
import { type Path, quote, type Report } from './faults.js';
import { isUnset, mappingOf, section, text, textsOf } from './fields.js';
import { NAME_PATTERN, NAME_RULE, nearest } from './names.js';

const fields = section({
  app: text.optional().describe('The name of the app that this environment deploys. Default: the top-level `app`.'),
  vars: textsOf('a mapping such as { NAME: value }')
    .optional()
    .describe("This environment's values for the top-level `vars`."),
});

const environment = z.preprocess((value) => (isUnset(value) ? {} : value), fields);

export const environments = mappingOf('a mapping such as { staging: { app: shop-staging } }', environment).meta({
  propertyNames: { pattern: NAME_PATTERN.source },
});

interface Choice {
  environment?: string;
  /** Given in place of the environment's own. */
  app?: string;
}

function faultOfChoice(names: readonly string[], chosen: string | undefined): string | undefined {
  if (chosen === undefined) return names.length > 0 ? `choose one with --env: ${names.join(', ')}` : undefined;
  if (names.includes(chosen)) return undefined;
  if (names.length === 0) return `--env names ${quote(chosen)}, but the manifest has none`;
  const similar = nearest(chosen, names)!;
  return `has no ${quote(chosen)}; ${similar.close ? `did you mean "${similar.name}"?` : `it has ${names.join(', ')}`}`;
}

/** Every environment is checked, so that a slip in production's shows on the way to staging. */
function checkEach(root: Mapping, all: Record<string, { vars?: Record<string, string> }>, report: Report): void {
  const declared = mappingIn(root.vars);
  for (const [name, { vars = {} }] of Object.entries(all)) {
    if (!NAME_PATTERN.test(name)) report(['environments', name], `is not a valid name: ${NAME_RULE}`);
    for (const [key, value] of Object.entries(vars)) {
      const path = ['environments', name, 'vars', key];
      if (!Object.hasOwn(declared, key)) report(path, 'is not declared under the "vars" of the manifest');
      else if (/(?<!\$)\$\{\{/.test(value)) report(path, 'cannot hold a ${{ }} reference');
    }
  }
}

/**
 * The manifest as the chosen environment has it, without the key `environments`. Undefined once a fault is reported,
 * since the vars that are then missing would only add faults that mislead.
 */
export function inEnvironment(
  root: Mapping,
  { environment: chosen, app }: Choice,
  { report, warn }: { report: Report; warn: Report },
): Mapping | undefined {
  const { environments: written, ...rest } = root;
  const faults: [Path, string][] = [];
  const note: Report = (path, cause) => void faults.push([path, cause]);
  const parsed = environments.safeParse(isUnset(written) ? {} : written);
  for (const { path, message } of parsed.error?.issues ?? []) note(['environments', ...(path as Path)], message);
  const all = parsed.data ?? {};
  checkEach(root, all, note);
  const choiceFault = parsed.success && faultOfChoice(Object.keys(all), chosen);
  if (choiceFault) note(['environments'], choiceFault);

  const appOf = (name: string): unknown => all[name]!.app ?? root.app;
  const others = Object.keys(all).filter((name) => name !== chosen);
  if (chosen !== undefined && faults.length === 0) {
    const owner = others.find((name) => appOf(name) === (app ?? appOf(chosen)));
    if (owner && app !== undefined && app !== appOf(chosen))
      note(['environments', owner], `deploys the app ${app}, which --app would give the vars of ${chosen}`);
    else if (owner)
      warn(['environments', chosen], `deploys the same app as ${owner}; unless each has a cluster, give it an "app"`);
  }
  for (const [path, cause] of faults) report(path, cause);
  if (faults.length > 0) return undefined;
  if (chosen === undefined) return rest;

  // As written: one without a value is to be given with --var, as it is under "vars".
  const own = (written as Record<string, Mapping | null>)[chosen]?.vars;
  if (isMapping(rest.vars) && isMapping(own)) rest.vars = { ...rest.vars, ...own };
  if (all[chosen]!.app !== undefined) rest.app = all[chosen]!.app;
  return rest;
}
