import { execFile } from 'node:child_process';
import { readFileSync, statSync } from 'node:fs';
import { userInfo } from 'node:os';
import { dirname } from 'node:path';
import { promisify } from 'node:util';
import { DEFAULT_USER } from '../../../model/conventions.js';
import { searchPath } from '../../programs.js';
import { Refusal } from '../runtime.js';

export interface User {
  name: string;
  uid: number;
  gid: number;
}

function findOwnUser(): User {
  const [uid, gid] = [process.getuid!(), process.getgid!()];
  try {
    return { name: userInfo().username, uid, gid };
  } catch {
    // A container may run under a uid that has no account.
    return { name: String(uid), uid, gid };
  }
}

function findIn(passwd: string, wanted: string): User | undefined {
  const accounts = passwd.split('\n').map((line) => line.split(':'));
  const [name, , uid, gid] = accounts.find(([name, , uid]) => name === wanted || uid === wanted) ?? [];
  return name === undefined ? undefined : { name, uid: Number(uid), gid: Number(gid) };
}

async function lookUp(name: string): Promise<User | undefined> {
  const local = findIn(readFileSync('/etc/passwd', 'utf8'), name);
  if (local) return local;
  try {
    const options = { env: { PATH: searchPath() }, timeout: 10_000 };
    return findIn((await promisify(execFile)('getent', ['passwd', '--', name], options)).stdout, name);
  } catch {
    return undefined;
  }
}

/** The accounts that work can run under. */
export class Users {
  readonly own = findOwnUser();

  constructor(private readonly runAs: string | undefined) {}

  async resolve(asked: string): Promise<User> {
    const name = asked === DEFAULT_USER || asked === '' ? (this.runAs ?? this.own.name) : asked;
    const user = name === this.own.name ? this.own : await lookUp(name);
    if (user?.uid === this.own.uid) return this.own;
    if (this.own.uid !== 0) {
      throw new Refusal(`cannot run as the user ${name}: this cell runs as ${this.own.name}, not as root`);
    }
    if (!user) throw new Refusal(`cannot run as the user ${name}: this machine has no such user`);
    return user;
  }
}

/** Says why the user cannot get to the folder, if the modes on the way show that. */
export function whyUnreachable(folder: string, user: User): string | undefined {
  for (let path = folder; path !== '/'; path = dirname(path)) {
    const { mode, uid, gid } = statSync(path);
    const searchBit = uid === user.uid ? 0o100 : gid === user.gid ? 0o010 : 0o001;
    if ((mode & searchBit) !== 0) continue;
    return (
      `the user ${user.name} cannot reach ${folder}, because ${path} is closed to it. ` +
      `Run chmod o+x on that, or give the cell another --data-dir or --run-as.`
    );
  }
  return undefined;
}
