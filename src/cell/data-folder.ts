import { spawnSync } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { closeSync, mkdirSync, openSync, readFileSync, realpathSync } from 'node:fs';
import { hostname } from 'node:os';
import { join } from 'node:path';
import { causeOf, codeOf } from '../platform/errors.js';
import { prepareDataFolder, replaceFileDurably } from '../platform/files.js';
import { needProgram } from './programs.js';

const FORMAT = 1;

interface Identity {
  format: number;
  id: string;
  folderId: string;
}

export interface DataFolder {
  path: string;
  id: string;
  folderId: string;
  /** The path of a subfolder that only the cell's user may enter, made if need be. */
  privateFolder(name: string): string;
  unlock(): void;
}

/** Locks the folder and reads who the cell is. A given id replaces the kept one. */
export function openDataFolder(folder: string, id: string | undefined): DataFolder {
  // Others may pass through, to reach the folders of their instances.
  prepareDataFolder(folder, 0o711);
  const path = realpathSync(folder);
  const unlock = lock(path);
  try {
    const file = join(path, 'cell.json');
    const kept = readIdentity(file);
    const identity = { format: FORMAT, id: id ?? kept?.id ?? hostname(), folderId: kept?.folderId ?? randomUUID() };
    const privateFolder = (name: string): string => {
      mkdirSync(join(path, name), { recursive: true, mode: 0o700 });
      return join(path, name);
    };
    // Made first, so that the sync of the identity also covers the folder that holds the start marks.
    privateFolder('containers');
    if (identity.id !== kept?.id) replaceFileDurably(file, `${JSON.stringify(identity)}\n`);
    return { path, ...identity, privateFolder, unlock };
  } catch (error) {
    unlock();
    throw error;
  }
}

/** `flock` locks our open file and exits. The lock lasts as long as that file is open, and no child inherits it. */
function lock(folder: string): () => void {
  const program = needProgram('flock', 'util-linux');
  let file: number;
  try {
    file = openSync(join(folder, 'cell.lock'), 'a', 0o600);
  } catch (cause) {
    throw new Error(`cannot lock the data folder ${folder}: ${causeOf(cause)}. Choose another with --data-dir.`, {
      cause,
    });
  }
  const { status, stderr, error } = spawnSync(program, ['-n', '3'], { stdio: ['ignore', 'ignore', 'pipe', file] });
  if (status === 0) return () => closeSync(file);
  closeSync(file);
  const fault = error ? causeOf(error) : stderr.toString().trim();
  if (fault) throw new Error(`cannot lock the data folder ${folder}: ${fault}`);
  throw new Error(`the data folder ${folder} is in use by another cell. Stop that, or choose another with --data-dir.`);
}

function readIdentity(file: string): Identity | undefined {
  let identity: Partial<Identity> | null;
  try {
    identity = JSON.parse(readFileSync(file, 'utf8')) as Partial<Identity> | null;
  } catch (cause) {
    if (codeOf(cause) === 'ENOENT') return undefined;
    throw new Error(`cannot read ${file}: ${causeOf(cause)}`, { cause });
  }
  const { format, id, folderId } = identity ?? {};
  if (typeof format === 'number' && format > FORMAT) {
    throw new Error(`${file} has format ${format}, and this skep reads up to ${FORMAT}. Upgrade skep.`);
  }
  if (format !== FORMAT || typeof id !== 'string' || typeof folderId !== 'string') {
    throw new Error(`${file} is not the identity of a cell. Choose another folder with --data-dir.`);
  }
  return { format, id, folderId };
}
