// `x-skep.secret_variables`: variables that Docker fills in from `.env`, and skep from the app's secrets. So one file
// serves a laptop and production, and neither a deployer nor the manifest has production's passwords.
import { isMapping } from '../manifest/mapping.js';
import { SECRET_NAME_PATTERN } from '../manifest/names.js';
import type { Fields, Written } from './draft.js';
import type { Findings } from './findings.js';
import { entriesOf, isList, type Node, nodeAt, refuse, textOf } from './nodes.js';

export const SECRET_VARIABLES = 'secret_variables';

/** It stays whole where a command is split into words, and `literal` leaves it alone, as it would not a reference. */
export const placeholderFor = (name: string): string => `‹${name}›`;
const PLACEHOLDER = /(\$?)‹(\w+)›/g;

/** Turns the placeholders into references. The manifest's reader refuses those that stand where none may. */
export function referToSecrets(
  manifest: Fields,
  { root, secretVariables }: { root: Node; secretVariables: ReadonlySet<string> },
): void {
  // The manifest's reader does not know this key, and would suggest "secrets".
  for (const [key, node] of entriesOf(nodeAt(root, 'x-skep'))) {
    if (key !== SECRET_VARIABLES && /^secret.*var/i.test(key))
      refuse(node, `x-skep.${key}: unknown key; did you mean "${SECRET_VARIABLES}"?`);
  }
  const list = nodeAt(root, 'x-skep', SECRET_VARIABLES);
  delete manifest[SECRET_VARIABLES];
  if (!list || list.value === null) return;
  const origin: Node = list;
  for (const item of isList(list.value) ? list.value : [list]) {
    const name = textOf(item);
    if (!/^[A-Za-z]\w*$/.test(name) || !SECRET_NAME_PATTERN.test(name))
      refuse(item, 'must be the name of a variable, such as DB_PASSWORD');
    if (!secretVariables.has(name)) refuse(item, 'counts only in the main Compose files, not in one that they include');
  }

  function referring(value: Written): Written {
    if (Array.isArray(value)) return value.map(referring);
    if (isMapping(value)) return Object.fromEntries(Object.entries(value).map(([key, one]) => [key, referring(one)]));
    if (typeof value !== 'string') return value;
    return value.replace(PLACEHOLDER, (all, dollar: string, name: string) => {
      if (!secretVariables.has(name)) return all;
      return dollar ? refuse(origin, `a "$" cannot stand right before ${name}`) : `\${{ secrets.${name} }}`;
    });
  }
  Object.assign(manifest, referring(manifest));
}

/** With a misspelt name, the variable that was meant would take a laptop's value or its default to production. */
export function reportUnused(unused: ReadonlyMap<string, Node>, isWholeProject: boolean, findings: Findings): void {
  for (const [name, item] of unused) {
    const cause = `the project uses no variable ${name}. List the name that stands in \${…}, or remove this one from ${SECRET_VARIABLES}`;
    if (isWholeProject) findings.fault(item, cause);
    else findings.warn(item, cause);
  }
}
