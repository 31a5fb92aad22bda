import { posix } from 'node:path';
import { manifestText, translateProject } from '../../src/compose/translate.js';
import { readManifest } from '../../src/manifest/read.js';

export const FOLDER = '/home/ann/shop';

/** Files by their paths from `FOLDER`. A path that ends in a slash is an empty folder. */
export function diskOf(files) {
  const all = new Map(Object.entries(files).map(([path, content]) => [posix.join(FOLDER, path), content]));
  const within = (folder) => [...all.keys()].filter((path) => path.startsWith(`${folder}/`));
  return {
    home: '/home/ann',
    kindOf: (path) => (all.has(path) ? 'file' : within(path).length > 0 ? 'folder' : undefined),
    namesIn: (folder) => within(folder).flatMap((path) => path.slice(folder.length + 1).split('/')[0] || []),
    read: (file) => (all.has(file) ? { content: Buffer.from(all.get(file)) } : { cause: `cannot read ${file}` }),
  };
}

const lineOf = ({ at, cause }) => `${posix.basename(at.file)}:${at.line}: ${cause}`;

/** What a command makes of a project: the manifest as written and as read, or else the faults. */
export function translated(disk, request = {}, known = undefined) {
  const { translation, findings } = translateProject({ folder: FOLDER, shell: {}, ...request }, disk, known);
  const told = { warnings: findings.warnings.map(lineOf), choices: findings.choices, skipped: [...findings.skipped] };
  if (!translation) return { ...told, faults: findings.faults.map(lineOf) };
  const openEnvFile = (path) => disk.read(posix.resolve(translation.folder, path));
  const { faults = [], manifest } = readManifest(manifestText(translation.manifest), { openEnvFile });
  return { ...told, ...translation, read: manifest, faults: faults.map((fault) => lineOf(translation.traced(fault))) };
}
