// What a snapshot of volumes holds at its top: `volumes/NAME`, the lists of sparse files and of links, and `skep.json`.
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod';
import { volumeLabel } from '../../../api/volumes/link.js';

export const VOLUMES_FOLDER = 'volumes';
export const CONTENTS_FILE = 'skep.json';

const contents = z.object({
  /** By name. The owner is in the machine's ids, which are shifted alike on every cell. */
  volumes: z.record(z.string(), volumeLabel.omit({ id: true })),
});
export type Contents = z.infer<typeof contents>;

export function writeContents(folder: string, written: Contents): void {
  writeFileSync(join(folder, CONTENTS_FILE), `${JSON.stringify(written)}\n`);
}

export function readContents(folder: string): Contents {
  return contents.parse(JSON.parse(readFileSync(join(folder, CONTENTS_FILE), 'utf8')));
}
