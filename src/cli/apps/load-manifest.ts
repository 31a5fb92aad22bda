import { createReadStream, existsSync, readFileSync, realpathSync, statSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import { buffer } from 'node:stream/consumers';
import type { OpenEnvFile } from '../../manifest/env-files.js';
import { describeFaults, linesOf } from '../../manifest/faults.js';
import type { Manifest } from '../../manifest/manifest.js';
import { readManifest } from '../../manifest/read.js';
import { decodeYaml, MAX_FILE_BYTES } from '../../manifest/text.js';
import { causeOf } from '../../platform/errors.js';
import { describeSourceError, packSource, sha256Of, type SourceArchive } from './pack-source.js';

const DEFAULT_NAMES = ['skep.yaml', 'skep.yml', 'skep.json'];

export interface Source extends SourceArchive {
  sha256: string;
}

export interface LoadedManifest {
  file: string;
  text: string;
  manifest: Manifest;
  warnings: string[];
  /** By the `source` that names each. */
  sources: Map<string, Source>;
  /** The text of each `env_file`. */
  envFiles: Record<string, string>;
}

export function hashesOf(sources: LoadedManifest['sources']): Record<string, string> {
  return Object.fromEntries([...sources].map(([name, { sha256 }]) => [name, sha256]));
}

/** The manifest in a folder, if it has one. */
export function manifestIn(folder: string): string | undefined {
  return DEFAULT_NAMES.map((name) => join(folder, name)).find((path) => existsSync(path));
}

function locate(path: string): string {
  if (!existsSync(path) || !statSync(path).isDirectory()) return path;
  const file = manifestIn(path);
  if (file) return file;
  throw new Error(`there is no skep.yaml in ${resolve(path)}. Name a manifest, or write one with skep init.`);
}

/** Reads a manifest, or the one in a folder, and hashes its sources. Prints any warnings, and throws with every fault. */
export async function loadManifest(
  path: string,
  options: { app?: string; vars?: Record<string, string> },
): Promise<LoadedManifest> {
  const file = locate(path);
  const content = await buffer(createReadStream(file, { end: MAX_FILE_BYTES })).catch((cause: unknown) => {
    throw new Error(`cannot read ${file}: ${causeOf(cause)}`, { cause });
  });
  const loaded = readWithSources(file, content, options);
  for (const warning of loaded.warnings) process.stderr.write(`skep: warning: ${warning}\n`);
  return loaded;
}

/** The same, for content that is taken to be that of `file`. */
export function readWithSources(
  file: string,
  content: string | Uint8Array,
  options: { app?: string; vars?: Record<string, string> },
): LoadedManifest {
  const home = realpathSync(dirname(file));
  const sources = new Map<string, Source>();

  function checkSource(source: string): string | undefined {
    if (sources.has(source)) return undefined;
    const folder = resolve(home, source);
    if (!existsSync(folder)) return `there is no folder ${folder}`;
    if (!statSync(folder).isDirectory()) return `${folder} is a file; name the folder that holds it`;
    try {
      const archive = packSource(realpathSync(folder), join(home, basename(file)));
      sources.set(source, { ...archive, sha256: sha256Of(archive) });
      return undefined;
    } catch (error) {
      return describeSourceError(error);
    }
  }

  const envFiles = new Map<string, string>();
  const openEnvFile: OpenEnvFile = (path) => {
    try {
      const content = readFileSync(resolve(home, path));
      envFiles.set(path, decodeYaml(content, { fatal: false }));
      return { content };
    } catch (error) {
      return { cause: `cannot read ${resolve(home, path)}: ${causeOf(error)}` };
    }
  };

  const reading = readManifest(content, { ...options, checkSource, openEnvFile });
  if (!reading.ok) throw new Error(describeFaults(file, reading.faults));
  const warnings = [
    ...linesOf(file, reading.warnings),
    ...[...sources].flatMap(([name, source]) => source.warnings.map((warning) => `the source ${name} ${warning}`)),
  ];
  return {
    file,
    text: reading.text,
    manifest: reading.manifest,
    warnings,
    sources,
    envFiles: Object.fromEntries(envFiles),
  };
}
