import { readFileSync, statSync } from 'node:fs';
import { readDocument } from '../../manifest/document.js';
import { isMapping } from '../../manifest/mapping.js';
import { decodeYaml } from '../../manifest/text.js';
import { manifestIn } from '../apps/load-manifest.js';

/** The names under `environments` in a manifest, or in that of a folder. */
export function environmentsIn(path: string): string[] {
  const file = statSync(path).isDirectory() ? manifestIn(path) : path;
  if (file === undefined || !statSync(file).isFile()) return [];
  const { root } = readDocument(decodeYaml(readFileSync(file), { fatal: false }));
  return isMapping(root) && isMapping(root.environments) ? Object.keys(root.environments) : [];
}
