import type { ManifestInput } from '../../api/apps/apps.js';
import {
  type AttributeChange,
  listResources,
  planResources,
  type ProviderChange,
  type ResourceChange,
  type ResourcePlan,
} from '../../api/resources.js';
import type { ApiClient } from '../../client/api-client.js';
import { fetchedProviders } from '../../manifest/declarations.js';
import type { Manifest } from '../../manifest/manifest.js';
import { confirm } from '../output/confirm.js';
import { startProgress } from '../output/progress.js';
import { type Colour, paint, print, printable } from '../output/style.js';
import { excerpts } from './excerpts.js';

const MARKS: Record<string, [mark: string, colour: Colour]> = {
  create: ['+', 'green'],
  update: ['~', 'yellow'],
  replace: ['±', 'red'],
  delete: ['-', 'red'],
};
const HIDDEN = { sensitive: '(sensitive)', unknown: '(known after apply)' };

/** What is to change. Throws with the faults that the providers find. */
export async function askProviders(
  client: ApiClient,
  { app, resources }: Manifest,
  input: ManifestInput,
  { json, pull }: { json?: boolean; pull?: boolean } = {},
): Promise<ResourcePlan> {
  if (!resources && (await client.call(listResources, { app })).resources.length === 0) return { changes: [] };
  const progress = startProgress();
  if (!json)
    progress.show([
      resources && fetchedProviders(resources).length > 0 ? 'Getting and asking the providers' : 'Asking the providers',
    ]);
  try {
    for await (const answer of client.lines(planResources, { ...input, pull })) {
      if ('failure' in answer) throw new Error(answer.failure.split('\n').map(printable).join('\n'));
      return { ...answer, changes: answer.changes.filter(({ action }) => action !== 'none') };
    }
    throw new Error('the server ended the plan without an answer');
  } finally {
    progress.stop();
  }
}

function describeAttribute({ name, before, after, hidden, forcesReplacement }: AttributeChange): string {
  const values = hidden
    ? [...(before === undefined ? [] : excerpts(before)), HIDDEN[hidden]]
    : excerpts(after ?? 'null', before).reverse();
  return `${name}: ${values.join(' → ')}${forcesReplacement ? ' (forces the replacement)' : ''}`;
}

export function printProviderChanges(changes: readonly ProviderChange[]): void {
  for (const { name, source, version, before, checksum, signedBy, warnings } of changes) {
    const [mark, colour] = MARKS[before ? 'update' : 'create']!;
    print(
      `  ${paint(colour, mark)} provider ${name} ${paint('dim', `(${source} ${before ? `${before} → ` : ''}${version})`)}`,
    );
    print(`      ${checksum}${signedBy ? `, signed by the key ${signedBy}` : ''}`);
    for (const warning of warnings) print(`      ${paint('yellow', 'warning:')} ${printable(warning)}`);
  }
}

export function printResourceChanges(changes: readonly ResourceChange[]): void {
  for (const { name, type, action, attributes, affects, note, movedFrom, imported, warnings = [] } of changes) {
    const [mark, colour] = MARKS[action] ?? ['~', 'yellow'];
    const takeOver = imported ? 'import' : movedFrom && 'move';
    const isMore = action !== 'update' || attributes.length > 0;
    const what = takeOver ? `${takeOver}${isMore ? ` and ${action}` : ''}` : action;
    print(`  ${paint(colour, mark)} resource ${name} ${paint('dim', `(${what} ${type})`)}`);
    const details = [
      ...(note ? [note] : []),
      ...attributes.map(describeAttribute),
      ...warnings.map((text) => `warning: ${text}`),
    ];
    if (affects.length > 0 && action !== 'create') details.push(`used by: ${affects.join(', ')}`);
    for (const line of details) print(`      ${printable(line)}`);
  }
}

/** Unlike stopping an instance this may lose data, so a script too has to say yes. */
export async function confirmLoss(what: string, { yes }: { yes?: boolean }): Promise<void> {
  if (!yes && !process.stdin.isTTY)
    throw new Error(`this would ${what}, so nothing was changed. To go ahead, add --yes.`);
  await confirm(`This will ${what}. Go ahead?`, { yes });
}

/** Resolves to the resources that the user has agreed to have replaced or deleted. */
export async function confirmChanges(
  changes: readonly ResourceChange[],
  options: { yes?: boolean },
): Promise<string[]> {
  const destructive = changes.filter(({ action }) => action === 'replace' || action === 'delete');
  if (destructive.length > 0)
    await confirmLoss(destructive.map(({ action, name }) => `${action} ${name}`).join(', '), options);
  return destructive.map(({ name }) => name);
}
