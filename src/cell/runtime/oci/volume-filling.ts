// A new volume begins as a copy of the image's folder that it hides, as in Docker.
import { chmodSync, chownSync, closeSync, type Stats } from 'node:fs';
import { runScript } from '../../programs.js';
import type { Resident } from './residents.js';
import type { Rooted } from './rooted.js';

function mayWrite({ uid, gid, mode }: Stats, resident: Resident): boolean {
  const firstId = resident.onMachine.uid - resident.uid;
  const isInGroup = [resident.gid, ...resident.groups].includes(gid - firstId);
  const shift = uid === resident.onMachine.uid ? 6 : isInGroup ? 3 : 0;
  return resident.uid === 0 || ((mode >> shift) & 0o3) === 0o3;
}

/** Makes the empty folder `draft` what the image has at `path`. */
export async function copyFromImage(view: Rooted, path: string, draft: string, resident: Resident): Promise<void> {
  const { uid, gid } = resident.onMachine;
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
  if (!mayWrite(stats, resident))
    await runScript('chown -RhP -- "$1" "$2" && chmod u+rwx "$2"', [`${uid}:${gid}`, draft]);
}
