// restic before 0.16 spoils the target of a symbolic link unless it is UTF-8. So a snapshot lists those beyond ASCII.
import { existsSync, lstatSync, readFileSync, readlinkSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { runScript } from '../../programs.js';
import { bytesOf, type TreeChange } from '../copy/changes.js';
import { attributesOf } from '../copy/tree-reader.js';
import { TreeWriter } from '../copy/tree-writer.js';

export const LINK_LIST = 'links';

const LIST = `cd "$1" && LC_ALL=C find volumes -type l -lname '*[! -~]*' -printf '%p\\0%l\\0' >${LINK_LIST}`;

export function listLinks(folder: string): Promise<void> {
  return runScript(LIST, [folder]);
}

export async function mendLinks(folder: string): Promise<void> {
  const list = join(folder, LINK_LIST);
  if (!existsSync(list)) return;
  const writer = new TreeWriter(folder);
  const at = (path: string): Buffer => Buffer.concat([Buffer.from(`${folder}/`), bytesOf(path)]);
  for (const [, path = '', target = ''] of readFileSync(list, 'latin1').matchAll(/([^\0]+)\0([^\0]+)\0/g)) {
    if (readlinkSync(at(path), 'latin1') === target) continue;
    const attributes = [path, dirname(path)].map((each) => attributesOf(each, lstatSync(at(each), { bigint: true })));
    const changes: TreeChange[] = [{ kind: 'remove', path }, { kind: 'symlink', path, target }, ...attributes];
    for (const change of changes) await writer.apply(change);
  }
}
