// Finds what a command is to deploy: a manifest, or else a Compose project.
import { createReadStream, existsSync, statSync } from 'node:fs';
import { basename, join, resolve } from 'node:path';
import { buffer } from 'node:stream/consumers';
import type { ApiClient } from '../../client/api-client.js';
import { decodeYaml, MAX_FILE_BYTES } from '../../manifest/text.js';
import { causeOf } from '../../platform/errors.js';
import { printable, warn } from '../output/style.js';
import { UsageError } from '../usage-error.js';
import { type LoadedManifest, readWithSources } from './read-with-sources.js';

const DEFAULT_NAMES = ['skep.yaml', 'skep.yml', 'skep.json'];

export interface LoadOptions {
  app?: string;
  environment?: string;
  vars?: Record<string, string>;
  /** Compose files. */
  files?: string[];
  profiles?: string[];
}

/** `notes` say how a Compose project was read. */
export type LoadedProject = LoadedManifest & { notes: string[] };

/** The manifest in a folder, if it has one. */
export function manifestIn(folder: string): string | undefined {
  return DEFAULT_NAMES.map((name) => join(folder, name)).find((path) => existsSync(path));
}

async function load(path: string, options: LoadOptions, client: ApiClient | undefined): Promise<LoadedProject> {
  const compose = (): Promise<typeof import('./load-compose.js')> => import('./load-compose.js');
  const { files: given = [], profiles = [] } = options;
  if (given.length > 0 && path !== '.') throw new UsageError('name every Compose file with a -f of its own');
  if (given.length > 1) return (await compose()).loadCompose('.', options, client);
  const named = given[0] ?? path;
  const file = existsSync(named) && statSync(named).isDirectory() ? manifestIn(named) : named;
  if (file === undefined) {
    if ((await compose()).hasProject(named))
      return (await compose()).loadCompose(named, { ...options, files: [] }, client);
    throw new Error(
      `there is no skep.yaml in ${resolve(named)}, and no Compose file. Name one, or write a manifest with skep init.`,
    );
  }
  const content = await buffer(createReadStream(file, { end: MAX_FILE_BYTES })).catch((cause: unknown) => {
    throw new Error(`cannot read ${file}: ${causeOf(cause)}`, { cause });
  });
  const mayBeCompose = given.length > 0 ? !DEFAULT_NAMES.includes(basename(file)) : basename(file).includes('compose');
  if (mayBeCompose && !/^(app|\{?\s*"app")\s*:\s*[^\s{#]/m.test(decodeYaml(content, { fatal: false }))) {
    return (await compose()).loadCompose('.', { ...options, files: [file] }, client);
  }
  if (profiles.length > 0) throw new UsageError(`--profile is for Compose files, and ${file} is a manifest`);
  return { ...readWithSources(file, content, options), notes: [] };
}

/**
 * Reads a file, or what a folder holds, and hashes its sources. Prints any warnings, and throws with every fault. With a
 * client, the cluster helps to tell a Compose project's data from its files.
 */
export async function loadManifest(path: string, options: LoadOptions, client?: ApiClient): Promise<LoadedProject> {
  const loaded = await load(path, options, client);
  for (const warning of loaded.warnings) warn(printable(warning));
  return loaded;
}
