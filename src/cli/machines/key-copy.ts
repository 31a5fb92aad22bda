import { existsSync, renameSync } from 'node:fs';
import { readTextFile, replaceFileDurably } from '../../platform/files.js';
import { print } from '../output/style.js';

/** Another key at that path is kept, since some backup may be readable with it alone. */
export function saveKeyCopy(path: string, keys: string): void {
  if (existsSync(path) && readTextFile(path) !== keys) {
    let number = 1;
    while (existsSync(`${path}.${number}`)) number++;
    renameSync(path, `${path}.${number}`);
    print(`${path} held another key, which is now in ${path}.${number}.`);
  }
  replaceFileDurably(path, keys);
  print(
    `Saved the server's key file as ${path}. Keep it off the cluster: a lost server cannot be restored without it.`,
  );
}
