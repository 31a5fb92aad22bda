// Compose's `secrets` and `configs`. A secret becomes one of the app's, which the store keeps encrypted.
import { posix } from 'node:path';
import { quote } from '../manifest/faults.js';
import { MAX_SECRET_BYTES } from '../manifest/limits.js';
import { type Context, type Draft, literal } from './draft.js';
import {
  entriesOf,
  flagAt,
  isEntries,
  itemsOf,
  type Node,
  nodeAt,
  refuse,
  requiredAt,
  toLongForm,
  textAt,
  textOf,
} from './nodes.js';
import { relativePath, resolvePath } from './paths.js';

/** The secrets that an apply sets, by name. */
export type Secrets = Map<string, { from: Node } & ({ file: string } | { variable: string; value: string })>;

export interface Grant {
  readonly node: Node;
  readonly source: string;
  readonly definition: Node;
}

/** What a service's or a build's list names, with the top-level entry for each. */
export function grantsIn(list: Node | undefined, section: 'secrets' | 'configs', { project }: Context): Grant[] {
  return itemsOf(list).map((item) => {
    const node = typeof item.value === 'string' ? toLongForm(item, { source: item.value }) : item;
    const source = requiredAt(node, 'source');
    const definition = entriesOf(nodeAt(project.root, section)).get(source);
    return {
      node,
      source,
      definition: definition ?? refuse(node, `the top-level "${section}" has no ${quote(source)}`),
    };
  });
}

export function isExternal(definition: Node): boolean {
  return isEntries(nodeAt(definition, 'external')?.value) || flagAt(definition, 'external') === true;
}

function fileOf({ definition }: Grant, { disk }: Context): string | undefined {
  const node = nodeAt(definition, 'file');
  const file = node && resolvePath(disk, node, textOf(node));
  return !file || disk.kindOf(file) ? file : refuse(node, `there is no file ${file}`);
}

function variableOf({ definition }: Grant, { project }: Context): { variable: string; value: string } {
  const variable = textAt(definition, 'environment') ?? refuse(definition, 'needs a "file" or an "environment"');
  return {
    variable,
    value: project.lookUp(variable) ?? refuse(definition, `needs ${variable}, from .env or your shell`),
  };
}

/** Notes a secret for the apply to set, and gives the reference to it. */
export function referenceTo(grant: Grant, secrets: Secrets, context: Context): string {
  const { source, definition: from } = grant;
  const variable = textAt(from, 'environment');
  if (variable && context.project.secretVariables.has(variable)) return context.project.lookUp(variable)!;
  const name = source.replace(/[^\w-]/g, '_').replace(/^[_-]+/, '');
  if ((secrets.get(name)?.from ?? from) !== from)
    refuse(from, `another secret is called ${name} in skep too; rename one`);
  if (!isExternal(from)) {
    const file = fileOf(grant, context);
    secrets.set(name, {
      from,
      ...(file ? { file: relativePath(context.project.folder, file) } : variableOf(grant, context)),
    });
  }
  return `\${{ secrets.${name} }}`;
}

function fitsSecret(file: string, { disk }: Context): boolean {
  if (disk.kindOf(file) === 'folder') return false;
  const opened = disk.read(file);
  if ('cause' in opened) return true;
  const text = new TextDecoder().decode(opened.content);
  return opened.content.length <= MAX_SECRET_BYTES && !/[\0\ufffd]/.test(text);
}

/** A file belongs to the service's user. With another owner, a narrow mode would lock its reader out. */
function withMode(text: string, { node }: Grant): string | { text: string; mode: string } {
  const mode = nodeAt(node, 'mode');
  if (!mode || nodeAt(node, 'uid') || nodeAt(node, 'gid')) return text;
  return { text, mode: (mode.isNumber ? Number(textOf(mode)).toString(8) : textOf(mode)).padStart(4, '0') };
}

export function translateSecrets(draft: Draft, context: Context, secrets: Secrets): void {
  for (const grant of grantsIn(draft.at('secrets'), 'secrets', context)) {
    const { node, source } = grant;
    const path = posix.resolve('/run/secrets', textAt(node, 'target') ?? source);
    const file = fileOf(grant, context);
    if (!file || fitsSecret(file, context))
      draft.put('files', path, withMode(referenceTo(grant, secrets, context), grant), node);
    else {
      context.findings.warn(
        grant.definition,
        'is not text of up to 64 KiB, so it ships like any other file, and is not kept as a secret',
      );
      draft.put('mounts', path, relativePath(context.project.folder, file), node);
    }
  }
}

export function translateConfigs(draft: Draft, context: Context): void {
  for (const grant of grantsIn(draft.at('configs'), 'configs', context)) {
    const { node, source, definition } = grant;
    if (isExternal(definition)) refuse(definition, 'skep has no external configs. Give it a "file" or a "content"');
    const path = posix.resolve('/', textAt(node, 'target') ?? source);
    const [file, content] = [fileOf(grant, context), nodeAt(definition, 'content')];
    if (file) draft.put('mounts', path, relativePath(context.project.folder, file), node);
    else
      draft.put(
        'files',
        path,
        withMode(literal(content ? textOf(content) : variableOf(grant, context).value), grant),
        node,
      );
  }
}
