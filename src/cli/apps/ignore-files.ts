// The files in a source that say what is not to be uploaded.
import { existsSync } from 'node:fs';
import { join, posix } from 'node:path';
import ignore from 'ignore';
import { archivedAs } from '../../manifest/build.js';
import { readTextFile } from '../../platform/files.js';

export const IGNORE_FILE = '.skepignore';
const DOCKER_IGNORE_FILE = '.dockerignore';

export function linesOfIgnoreFile(path: string): string[] {
  return existsSync(path) ? readTextFile(path).split(/\r\n?|\n/) : [];
}

export function rulesFrom(lines: readonly string[]): ignore.Ignore {
  return ignore({ ignorecase: false, allowRelativePaths: true }).add(lines);
}

/**
 * What a build of these Dockerfiles will never see. The builder reads the file again, so this may leave out too little
 * but never too much. A folder's path ends in a slash.
 */
export function dockerIgnores(folder: string, dockerfiles: readonly string[]): (path: string) => boolean {
  const others = [
    '.containerignore',
    ...dockerfiles.flatMap((file) => [`${file}.dockerignore`, `${file}.containerignore`]),
  ];
  if (others.some((file) => existsSync(join(folder, file)))) return () => false;
  const lines = linesOfIgnoreFile(join(folder, DOCKER_IGNORE_FILE)).map((line) => line.trim());
  const needed = [DOCKER_IGNORE_FILE, ...dockerfiles].map((file) => `!${archivedAs(file)}`);
  // Unlike git's, each pattern starts at the top, and an exception may reach into a folder that is left out.
  const rules = [...lines.filter((line) => /^[^#]/.test(line)), ...needed].map((line) => {
    const isException = line.startsWith('!');
    const written = posix.resolve('/', line.slice(Number(isException)).trim());
    const pattern = isException && /[^/]\*\*|\*\*[^/]/.test(written) ? '/*' : written;
    return { isException, pattern, rule: rulesFrom([pattern]) };
  });
  return (path) => {
    const last = rules.findLast(
      ({ isException, pattern, rule }) => rule.ignores(path) || (isException && mayReachInto(path, pattern)),
    );
    return last !== undefined && !last.isException;
  };
}

function mayReachInto(path: string, pattern: string): boolean {
  const start = pattern.slice(1).replace(/[*?[\\].*/, '');
  const isDeeper = pattern.includes('**') || pattern.split('/').length > path.split('/').length;
  return path.endsWith('/') && isDeeper && (start.startsWith(path) || path.startsWith(start));
}
