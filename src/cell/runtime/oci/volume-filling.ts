// A new volume begins as a copy of the image's folder that it hides, as in Docker.
import { chmodSync, chownSync, closeSync, type Stats } from 'node:fs';
import { runScript } from '../../programs.js';
import type { Rooted } from './rooted.js';
import type { ContainerUser } from './users.js';

function mayWrite({ uid, gid, mode }: Stats, account: ContainerUser): boolean {
  const firstId = account.onMachine.uid - account.uid;
  const isInGroup = [account.gid, ...account.groups].includes(gid - firstId);
  const shift = uid === account.onMachine.uid ? 6 : isInGroup ? 3 : 0;
  return account.uid === 0 || ((mode >> shift) & 0o3) === 0o3;
}

/** Makes the empty folder `draft` what the image has at `path`. */
export async function copyFromImage(view: Rooted, path: string, draft: string, account: ContainerUser): Promise<void> {
  const { uid, gid } = account.onMachine;
  const stats = view.stat(path);
  if (!stats?.isDirectory()) {
    // A server's workers often run as another user than its first process.
    chownSync(draft, uid, gid);
    return chmodSync(draft, 0o755);
  }
  const folder = view.openFolder(path);
  try {
    await runScript('exec cp -aT -- "$1" "$2"', [`/proc/${process.pid}/fd/${folder}/.`, draft]);
  } finally {
    closeSync(folder);
  }
  // Docker would leave the user a volume that it cannot write to.
  if (!mayWrite(stats, account))
    await runScript('chown -RhP -- "$1" "$2" && chmod u+rwx "$2"', [`${uid}:${gid}`, draft]);
}
