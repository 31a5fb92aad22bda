import { rm } from 'node:fs/promises';
import { runScript } from './programs.js';

/** Removes a folder, even one with read-only subfolders. */
export async function removeTree(folder: string): Promise<void> {
  await rm(folder, { recursive: true, force: true }).catch(() => removeTreeCarefully(folder));
}

/** For a folder that another user can change meanwhile: unlike Node's, the system's `rm` follows no swapped link. */
export function removeTreeCarefully(folder: string): Promise<void> {
  return runScript('rm -rf -- "$1" 2>/dev/null || { chmod -R u+rwx -- "$1"; rm -rf -- "$1"; }', [folder]);
}
