// restic stores a hole as zeros, and before 0.15 also restores it as zeros. So a snapshot lists its sparse files.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { runScript } from '../../programs.js';

export const SPARSE_LIST = 'sparse';

// Sparseness is the room that a file takes, over its size: below 1 it begins with 0, or has an exponent.
const LIST = `cd "$1" && find volumes -type f -size +64k -printf '%S %p\\0' | sed -zn 's/^\\(0[^ ]*\\|[^ ]*e-[^ ]*\\) //p' >${SPARSE_LIST}`;

// A file whose holes cannot be dug is still right.
const DIG = `cd "$1" && xargs -0r sh -c 'for file; do
  touch -r "$file" times && fallocate --dig-holes "$file" && touch -r times "$file"; done; true' sh <${SPARSE_LIST}`;

export function listHoles(folder: string): Promise<void> {
  return runScript(LIST, [folder]);
}

export async function digHoles(folder: string): Promise<void> {
  if (existsSync(join(folder, SPARSE_LIST))) await runScript(DIG, [folder]);
}
