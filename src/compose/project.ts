// A project as `docker compose config` has it: its files merged, and its services extended and chosen by profile.
import { posix } from 'node:path';
import { quote } from '../manifest/faults.js';
import { type Disk, lineIn, readText } from './disk.js';
import { parseFile } from './file.js';
import { Findings } from './findings.js';
import { normalizeService, merged, withoutResets } from './merge.js';
import {
  type Entries,
  entriesOf,
  isList,
  itemsOf,
  mapEntries,
  type Node,
  nodeAt,
  refuse,
  requiredAt,
  textAt,
  textOf,
} from './nodes.js';
import { resolvePath } from './paths.js';
import { placeholderFor, SECRET_VARIABLES } from './secret-variables.js';
import { type LookUp, readVariables } from './variables.js';

/** In the order in which Compose looks for them. */
const FILE_NAMES = ['compose.yaml', 'compose.yml', 'docker-compose.yml', 'docker-compose.yaml'];
const OVERRIDE_NAMES = [
  'compose.override.yml',
  'compose.override.yaml',
  'docker-compose.override.yml',
  'docker-compose.override.yaml',
];
const MAX_FILES = 200;
const MAX_EXTENSIONS = 20;

export interface ProjectRequest {
  /** Where the user is. */
  folder: string;
  /** Absolute. Without any, those that Compose would find. */
  files?: readonly string[];
  profiles?: readonly string[];
  /** In place of the project's own name. */
  app?: string;
  shell: Readonly<Record<string, string | undefined>>;
}

export interface Project {
  name: string;
  folder: string;
  /** Every Compose file that was read, the main one first. */
  files: string[];
  root: Node;
  /** Those that the profiles leave. */
  services: Entries;
  lookUp: LookUp;
  /** The variables that stand for the app's secrets. `lookUp` gives a placeholder for each. */
  secretVariables: ReadonlySet<string>;
  /** Those that nothing has looked up so far, each with the item that lists it. */
  unusedSecretVariables: ReadonlyMap<string, Node>;
}

export function composeFileIn(disk: Pick<Disk, 'kindOf'>, folder: string, names = FILE_NAMES): string | undefined {
  return names.map((name) => posix.join(folder, name)).find((file) => disk.kindOf(file) === 'file');
}

const listed = (text = '', separator = ','): string[] =>
  text
    .split(separator)
    .map((item) => item.trim())
    .filter(Boolean);
const wholeFile = (file: string): Pick<Node, 'at'> => ({ at: lineIn(file, 1) });
const oneOrMore = (node: Node | undefined): readonly Node[] => (!node ? [] : isList(node.value) ? node.value : [node]);

class Loader {
  readonly files: string[] = [];
  /** The files that services extend, since many may name one. */
  readonly #bases = new Map<string, { root: Node; lookUp: LookUp }>();

  constructor(
    private readonly disk: Disk,
    private readonly findings: Findings,
  ) {}

  /** `outer` overrides the files. With no files, the folder's `.env` is read if it exists. */
  variables(outer: LookUp, folder: string, files: readonly string[]): LookUp {
    const usual = [posix.join(folder, '.env')].filter((file) => this.disk.kindOf(file) === 'file');
    const values = new Map<string, string>();
    for (const file of files.length > 0 ? files : usual) {
      readVariables({ file, text: readText(this.disk, file, wholeFile(file)) }, values, outer, this.findings);
    }
    return (name) => outer(name) ?? values.get(name);
  }

  /** What each of these files says of something that its variables depend on, such as the project's name. */
  peek<Value>(files: readonly string[], lookUp: LookUp, read: (root: Node) => Value): (Value | undefined)[] {
    // `load` reports their faults.
    const scratch = new Findings();
    const rootOf = (file: string): Node =>
      parseFile({ file, folder: '', text: readText(this.disk, file, wholeFile(file)) }, lookUp, scratch);
    return files.map((file) => scratch.attempt(() => read(rootOf(file))));
  }

  load(files: readonly string[], folder: string, lookUp: LookUp, namedAt?: Node): Node {
    let root: Node | undefined;
    for (const file of files) {
      const parsed = this.#parse(file, folder, lookUp, namedAt ?? wholeFile(file));
      const extended = mapEntries(parsed, (section, key) =>
        key === 'services' ? mapEntries(section, (service) => this.#extended(service, parsed, lookUp, 0)) : section,
      );
      for (const include of itemsOf(nodeAt(parsed, 'include'))) root = merged(root, this.#included(include, lookUp));
      root = merged(root, extended);
    }
    return root!;
  }

  #parse(file: string, folder: string, lookUp: LookUp, namedAt: Pick<Node, 'at'>): Node {
    if (this.files.push(file) > MAX_FILES)
      refuse(namedAt, `over ${MAX_FILES} files were read; do some include or extend each other?`);
    const root = parseFile({ file, folder, text: readText(this.disk, file, namedAt) }, lookUp, this.findings);
    const inForm = (service: Node): Node => this.findings.attempt(() => normalizeService(service)) ?? service;
    return mapEntries(root, (section, key) => (key === 'services' ? mapEntries(section, inForm) : section));
  }

  #extended(service: Node, root: Node, lookUp: LookUp, depth: number): Node {
    const reference = nodeAt(service, 'extends');
    if (!reference) return service;
    if (depth > MAX_EXTENSIONS) refuse(reference, 'these services extend each other in a circle');
    const isShort = typeof reference.value === 'string';
    const name = isShort ? textOf(reference) : requiredAt(reference, 'service');
    const written = isShort ? undefined : textAt(reference, 'file');
    const file = written && resolvePath(this.disk, reference, written);
    if (file && this.#bases.get(file)?.lookUp !== lookUp) {
      this.#bases.set(file, { root: this.#parse(file, posix.dirname(file), lookUp, reference), lookUp });
    }
    const home = file ? this.#bases.get(file)!.root : root;
    const base = entriesOf(nodeAt(home, 'services')).get(name);
    if (!base) refuse(reference, `there is no service ${quote(name)} in ${written ?? 'this file'}`);
    return {
      ...merged(this.#extended(base, home, lookUp, depth + 1), { ...service, tag: undefined }),
      at: service.at,
      tag: service.tag,
    };
  }

  #included(include: Node, outer: LookUp): Node {
    const isShort = typeof include.value === 'string';
    const pathsAt = (key: string): string[] =>
      oneOrMore(isShort ? (key === 'path' ? include : undefined) : nodeAt(include, key)).map((path) => {
        if (/^[\w+]+:\/\/|^git@/.test(textOf(path)))
          refuse(path, 'skep fetches no remote file; save it in the project');
        return resolvePath(this.disk, path, textOf(path));
      });
    const files = pathsAt('path');
    if (files.length === 0) refuse(include, 'needs a "path"');
    const [folder = posix.dirname(files[0]!)] = pathsAt('project_directory');
    const root = this.load(files, folder, this.variables(outer, folder, pathsAt('env_file')), include);
    return { ...root, value: new Map([...entriesOf(root)].filter(([key]) => key !== 'name')) };
  }
}

function isChosen(service: Node, profiles: readonly string[]): boolean {
  const own = itemsOf(nodeAt(service, 'profiles')).map(textOf);
  return own.length === 0 || profiles.includes('*') || own.some((profile) => profiles.includes(profile));
}

function filesFor({ folder, files = [] }: ProjectRequest, disk: Disk, lookUp: LookUp): readonly string[] {
  if (files.length > 0) return files;
  const named = listed(lookUp('COMPOSE_FILE'), lookUp('COMPOSE_PATH_SEPARATOR') || ':');
  if (named.length > 0) return named.map((file) => posix.resolve(folder, file));
  const main = composeFileIn(disk, folder) ?? posix.join(folder, FILE_NAMES[0]!);
  return [main, composeFileIn(disk, folder, OVERRIDE_NAMES) ?? []].flat();
}

export function loadProject(request: ProjectRequest, disk: Disk, findings: Findings): Project {
  const loader = new Loader(disk, findings);
  const shell: LookUp = (name) => (Object.hasOwn(request.shell, name) ? request.shell[name] : undefined);
  const envFiles = listed(shell('COMPOSE_ENV_FILES')).map((file) => posix.resolve(request.folder, file));
  // The .env where the user is may name the files, and the one beside the first file adds to it.
  const here = loader.variables(shell, request.files?.[0] ? posix.dirname(request.files[0]) : request.folder, envFiles);
  const files = filesFor(request, disk, here);
  const folder = posix.dirname(files[0]!);
  const variables = loader.variables(here, folder, envFiles);
  const written =
    request.app ||
    variables('COMPOSE_PROJECT_NAME') ||
    loader.peek(files, variables, (root) => textAt(root, 'name')).findLast(Boolean);
  const name = (written ?? posix.basename(folder)).toLowerCase().replace(/[^a-z0-9_-]|^[_-]+/g, '');
  const named = loader.peek(files, variables, (root) =>
    oneOrMore(nodeAt(root, 'x-skep', SECRET_VARIABLES)).map((item) => [textOf(item), item] as const),
  );
  const unusedSecretVariables = new Map(named.flatMap((items) => items ?? []));
  const secretVariables = new Set(unusedSecretVariables.keys());
  const lookUp: LookUp = (variable) => {
    unusedSecretVariables.delete(variable);
    if (secretVariables.has(variable)) return placeholderFor(variable);
    return variable === 'COMPOSE_PROJECT_NAME' ? name : variables(variable);
  };

  const root = withoutResets(loader.load(files, folder, lookUp));
  const profiles = request.profiles?.length ? request.profiles : listed(lookUp('COMPOSE_PROFILES'));
  const services = [...entriesOf(nodeAt(root, 'services'))].filter(([, service]) => isChosen(service, profiles));
  return {
    name,
    folder,
    files: [...new Set(loader.files)],
    root,
    services: new Map(services),
    lookUp,
    secretVariables,
    unusedSecretVariables,
  };
}
