// A service's variables.
import { readDotenv } from '../manifest/dotenv.js';
import { readText } from './disk.js';
import { type Context, type Draft, literal } from './draft.js';
import { entriesOf, flagAt, itemsOf, type Node, requiredAt, toLongForm, textAt, textOf } from './nodes.js';
import { relativePath, resolvePath } from './paths.js';
import { type LookUp, readVariables } from './variables.js';

/** A name without a value takes the project's, and stays unset if there is none. */
export function variablesIn(node: Node | undefined, lookUp: LookUp): Map<string, string | undefined> {
  return new Map([...entriesOf(node)].map(([name, item]) => [name, item.value === null ? lookUp(name) : textOf(item)]));
}

function filesOf(draft: Draft, { disk }: Context): { file: string; text: string; isRaw: boolean; node: Node }[] {
  const entries = itemsOf(draft.at('env_file')).map((item): [string, Node] => {
    const node = typeof item.value === 'string' ? toLongForm(item, { path: item.value }) : item;
    return [resolvePath(disk, node, requiredAt(node, 'path')), node];
  });
  return [...new Map(entries)]
    .filter(([file, node]) => flagAt(node, 'required') !== false || disk.kindOf(file))
    .map(([file, node]) => ({ file, node, text: readText(disk, file, node), isRaw: textAt(node, 'format') === 'raw' }));
}

export function translateEnvironment(draft: Draft, context: Context): void {
  const { project, findings } = context;
  const own = variablesIn(draft.at('environment'), project.lookUp);
  const files = filesOf(draft, context);
  const inherited = new Map<string, string>();
  for (const file of files) readVariables(file, inherited, (name) => project.lookUp(name) ?? own.get(name), findings);
  for (const [name, value] of new Map([...inherited, ...own]))
    if (value !== undefined) draft.variables.set(name, value);

  // Naming the files keeps their passwords out of a manifest that `skep init` writes.
  const readings = files.map(({ text }) => readDotenv(text));
  const bySkep = new Map(readings.flatMap(({ values }) => [...values]));
  const isAlike =
    readings.every(({ faults }) => faults.length === 0) &&
    bySkep.size === inherited.size &&
    [...inherited].every(
      ([name, value]) => bySkep.get(name) === value && (!own.has(name) || own.get(name) !== undefined),
    );
  for (const { file, node } of isAlike ? files : []) draft.add('env_file', relativePath(project.folder, file), node);
  for (const [name, value] of new Map([...(isAlike ? [] : inherited), ...own])) {
    const from = entriesOf(draft.at('environment')).get(name) ?? draft.at('env_file')!;
    if (value !== undefined) draft.put('env', name, literal(value), from);
  }
}
