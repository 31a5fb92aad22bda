import { Refusal } from '../runtime.js';
import { ID_RANGE } from './options.js';

export const MAX_ACCOUNT_FILE_BYTES = 2 ** 20;
const NOBODY = 65_534;

/** In the container's ids. */
export interface Account {
  name: string;
  uid: number;
  gid: number;
  groups: number[];
  /** Empty if it has no entry. */
  home: string;
}

function entriesOf(text: string): string[][] {
  return text.split('\n').map((line) => line.split(':'));
}

function idIn(text: string | undefined): number | undefined {
  return /^\d+$/.test(text ?? '') && Number(text) < ID_RANGE.count ? Number(text) : undefined;
}

/** `user` is a name or a number, and may have `:GROUP`. `read` gives one of the container's files. */
export function findAccount(user: string, read: (path: string) => string): Account {
  const [wanted = '', group] = user.split(':');
  const entries = entriesOf(read('/etc/passwd')).filter((entry) => entry.length >= 6);
  const entry = entries.find(([name]) => name === wanted) ?? entries.find(([, , uid]) => uid === wanted);
  // An image may have no accounts at all.
  const assumed = wanted === 'root' ? 0 : wanted === 'nobody' ? NOBODY : idIn(wanted);
  const uid = entry ? idIn(entry[2]) : assumed;
  if (uid === undefined) throw new Refusal(`cannot run as the user ${wanted}: the container has no such user`);
  const name = entry?.[0] ?? wanted;
  const account = { name, uid, gid: idIn(entry?.[3]) ?? (wanted === 'nobody' ? NOBODY : 0), home: entry?.[5] ?? '' };

  const groups = entriesOf(read('/etc/group'));
  if (!group) {
    const joined = groups.filter(([, , , members = '']) => members.split(',').includes(name));
    return { ...account, groups: joined.flatMap(([, , gid]) => idIn(gid) ?? []) };
  }
  const gid = idIn(groups.find(([groupName]) => groupName === group)?.[2] ?? (group === 'root' ? '0' : group));
  if (gid === undefined) throw new Refusal(`cannot run as the group ${group}: the container has no such group`);
  return { ...account, gid, groups: [] };
}
