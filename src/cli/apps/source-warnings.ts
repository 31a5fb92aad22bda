// What a source holds that is rarely meant to be uploaded, or that will not work on a cell.
import { closeSync, openSync, readSync } from 'node:fs';
import { posix } from 'node:path';
import { readTextFile } from '../../platform/files.js';

const ENV_FILE = /^\.env\..+|.\.env$/;
const ENV_TEMPLATE = /(^|\.)(example|sample|template|dist|defaults|schema)(\.|$)/;
const KEY_STORE = /\.(p12|pfx|ppk)$|^(master|production)\.key$/;
/** Certificates and public keys have such names too, so the content decides. */
const MAYBE_KEY = /\.(pem|key)$|^id_|(^|[_-])key$|(account|credentials|key).*\.json$/i;
const MAX_KEY_BYTES = 64 * 1024;
const MAX_NAMED = 10;
/** What Linux reads of a script's first line. */
const SHEBANG_BYTES = 256;

export interface Uploaded {
  /** In the archive. A folder's ends in a slash. */
  path: string;
  /** On this machine. */
  file: string;
  size: number;
  mode?: number;
}

function isWindowsScript({ file, size, mode = 0 }: Uploaded): boolean {
  if (size === 0 || !(mode & 0o100)) return false;
  const [descriptor, start] = [openSync(file, 'r'), Buffer.alloc(SHEBANG_BYTES)];
  try {
    return /^#![^\n]*\r\n/.test(start.toString('latin1', 0, readSync(descriptor, start)));
  } finally {
    closeSync(descriptor);
  }
}

function isSensitive({ path, file, size }: Uploaded): boolean {
  const name = posix.basename(path);
  if (size === 0) return false;
  if (ENV_FILE.test(name)) return !ENV_TEMPLATE.test(name);
  if (KEY_STORE.test(name)) return true;
  return MAYBE_KEY.test(name) && size <= MAX_KEY_BYTES && /-----BEGIN [A-Z ]*PRIVATE KEY/.test(readTextFile(file));
}

function listed(paths: readonly string[]): string {
  const more = paths.length > MAX_NAMED ? ` and ${paths.length - MAX_NAMED} more` : '';
  return (
    paths
      .slice(0, MAX_NAMED)
      .map((path) => JSON.stringify(path))
      .join(', ') + more
  );
}

/** `isWanted` tells whether `.skepignore` asks for a path by name. `sensitive` are the manifest's env files and secrets. */
export function uploadWarnings(
  entries: readonly Uploaded[],
  isWanted: (path: string) => boolean,
  sensitive?: ReadonlySet<string>,
): string[] {
  const own = entries.filter(({ path }) => !/(^|\/)node_modules\/./.test(path));
  const unasked = (found: Uploaded[]): string[] => found.map(({ path }) => path).filter((path) => !isWanted(path));
  const kinds = [
    {
      paths: unasked(own.filter((entry) => sensitive?.has(entry.file) === true || isSensitive(entry))),
      why: 'which may hold secrets',
    },
    { paths: unasked(own.filter(({ path }) => /(^|\/)node_modules\/$/.test(path))), why: 'installed for this machine' },
  ];
  const scripts = unasked(own.filter(isWindowsScript));
  const unwanted = kinds
    .filter(({ paths }) => paths.length > 0)
    .map(
      ({ paths, why }) =>
        `uploads ${listed(paths)}, ${why}. To leave one out, add its name to .skepignore in that source's folder. To keep it without this warning, add !NAME.`,
    );
  if (scripts.length === 0) return unwanted;
  return [
    ...unwanted,
    `has Windows line ends in ${listed(scripts)}, so Linux will say "not found" of such a script. Save it with LF line ends.`,
  ];
}
