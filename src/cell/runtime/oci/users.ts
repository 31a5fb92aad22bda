// The user that a container's process runs as, and the folder in which it starts.
import { posix } from 'node:path';
import { DEFAULT_USER } from '../../../model/conventions.js';
import type { Owner } from '../runtime.js';
import { type Account, findAccount, MAX_ACCOUNT_FILE_BYTES } from './accounts.js';
import type { Rooted } from './rooted.js';

export type Files = Pick<Rooted, 'stat' | 'readStart'>;

export interface Defaults {
  /** Whom `DEFAULT_USER` stands for. */
  user: string;
  /** Where everyone's relative paths resolve. Without it, in each user's home. */
  folder?: string;
  /** The machine's id for the container's 0. */
  firstId: number;
}

export interface ContainerUser extends Account {
  /** Where its relative paths resolve. */
  folder: string;
  onMachine: Owner;
}

export function findContainerUser(asked: string, defaults: Defaults, files: Files): ContainerUser {
  const user = asked === DEFAULT_USER || asked === '' ? defaults.user : asked;
  const account = findAccount(user, (path) => files.readStart(path, MAX_ACCOUNT_FILE_BYTES));
  // System accounts name homes such as / and /usr/sbin, which they cannot write to.
  const stats = account.home.startsWith('/') ? files.stat(account.home) : undefined;
  const onMachine = { uid: defaults.firstId + account.uid, gid: defaults.firstId + account.gid };
  const isUsable = stats?.isDirectory() && (account.uid === 0 || stats.uid === onMachine.uid);
  const made = account.uid === 0 ? '/root' : `/home/${account.name.replaceAll(/[^\w-]/g, '_')}`;
  const home = isUsable ? account.home : made;
  return { ...account, home, folder: defaults.folder ?? home, onMachine };
}

export function resolveFor({ folder }: ContainerUser, path: string): string {
  return posix.resolve(folder, path);
}

/** The files of a container that does not run yet. `layers` has the topmost first. */
export function filesOfLayers(layers: readonly Rooted[]): Files {
  const layerOf = (path: string): Rooted | undefined => layers.find((layer) => layer.stat(path));
  return {
    stat: (path) => layerOf(path)?.stat(path),
    readStart: (path, maxBytes) => layerOf(path)?.readStart(path, maxBytes) ?? '',
  };
}
