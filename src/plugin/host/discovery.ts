import { readdir, stat } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { compareVersions, isVersion, versionTest } from './versions.js';

const FILE_NAME = /^terraform-(provider|provisioner)-([^_.]+)(?:_v([^_]+))?(?:_x\d+)?$/;
const ARCHITECTURES: Record<string, string> = { x64: 'amd64', ia32: '386' };
export const PLATFORM = `${process.platform}_${ARCHITECTURES[process.arch] ?? process.arch}`;
/** HOST/NAMESPACE/NAME/VERSION, above the platform's folder. */
const MIRROR_DEPTH = 4;

export interface FoundPlugin {
  kind: 'provider' | 'provisioner';
  name: string;
  /** From the name of the file, or of its folder in a mirror. */
  version?: string;
  path: string;
}

export interface PluginQuery {
  kind?: FoundPlugin['kind'];
  name?: string;
  /** A constraint as in Terraform: `3.1.0`, `~> 3.1` or `>= 1.2, < 2`. */
  version?: string;
}

async function entriesOf(folder: string): Promise<string[]> {
  try {
    return (await readdir(folder)).filter((name) => !name.startsWith('.')).sort();
  } catch (error) {
    if (['ENOENT', 'ENOTDIR'].includes((error as NodeJS.ErrnoException).code ?? '')) return [];
    throw error;
  }
}

async function pluginsIn(folder: string, folderVersion?: string): Promise<FoundPlugin[]> {
  const found: FoundPlugin[] = [];
  for (const file of await entriesOf(folder)) {
    const [, kind, name, fileVersion] = FILE_NAME.exec(file) ?? [];
    const [path, version] = [join(folder, file), folderVersion ?? fileVersion];
    if (!name || (fileVersion !== undefined && !isVersion(fileVersion))) continue;
    const isFile = (await stat(path).catch(() => undefined))?.isFile();
    if (isFile) found.push({ kind: kind as FoundPlugin['kind'], name, ...(version && { version }), path });
  }
  return found;
}

async function pluginsInMirror(folder: string, depth: number): Promise<FoundPlugin[]> {
  const found: FoundPlugin[] = [];
  for (const name of await entriesOf(folder)) {
    if (depth > 1) found.push(...(await pluginsInMirror(join(folder, name), depth - 1)));
    else if (isVersion(name)) found.push(...(await pluginsIn(join(folder, name, PLATFORM), name)));
  }
  return found;
}

/** Lists the plugins in these folders, newest first. Each is flat, has a folder for this platform, or is a mirror. */
export async function findPlugins(folders: readonly string[], query: PluginQuery = {}): Promise<FoundPlugin[]> {
  const fitsVersion = query.version === undefined ? () => true : versionTest(query.version);
  const searches = folders
    .map((folder) => resolve(folder))
    .flatMap((folder) => [pluginsIn(folder), pluginsIn(join(folder, PLATFORM)), pluginsInMirror(folder, MIRROR_DEPTH)]);
  return (await Promise.all(searches))
    .flat()
    .filter(
      ({ kind, name, version }) =>
        kind === (query.kind ?? kind) && name === (query.name ?? name) && fitsVersion(version),
    )
    .sort((one, other) => compareVersions(other.version, one.version));
}
