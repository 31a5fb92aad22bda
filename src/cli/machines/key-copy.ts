import { existsSync, renameSync } from 'node:fs';
import { causeOf } from '../../platform/errors.js';
import { probeWrite, readTextFile, replaceFileDurably } from '../../platform/files.js';
import { readKeys } from '../../store/encryption/key-file.js';
import { print } from '../output/style.js';
import { UsageError } from '../usage-error.js';

/** What `--save-key` takes when its value was left out: the next flag, or the machine that was to be the server. */
const NO_FILE = /^($|-|ssh:\/\/|[^/]+@[^/]+$)/;

/** The key exists only once the server is installed, which is too late to find that it cannot be saved. */
export function checkKeyCopy(path: string): void {
  if (NO_FILE.test(path)) {
    throw new UsageError(`--save-key needs the name of a file, such as ./skep.key, and got "${path}"`);
  }
  try {
    probeWrite(`${path}.${process.pid}.probe`);
    if (!existsSync(path) || readTextFile(path).trim() === '') return;
  } catch (cause) {
    throw new Error(`cannot save the key as ${path}: ${causeOf(cause)}`, { cause });
  }
  try {
    readKeys(path);
  } catch (cause) {
    throw new Error(`${path} exists, and is not a key file. Give --save-key another name.`, { cause });
  }
}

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
