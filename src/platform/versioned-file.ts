// Small JSON files of skep's own, each with the `version` of its format.
import { causeOf, codeOf } from './errors.js';
import { readTextFile, replaceFileDurably } from './files.js';

/** Undefined if there is no such file. The caller checks the other fields. */
export function readVersionedFile(path: string, knownVersion: number): Record<string, unknown> | undefined {
  let content: { version?: unknown } | null;
  try {
    content = JSON.parse(readTextFile(path)) as typeof content;
  } catch (cause) {
    if (codeOf(cause) === 'ENOENT' || codeOf(cause) === 'ENOTDIR') return undefined;
    // A parser's message quotes the text, which may be secret.
    throw new Error(`cannot read ${path}: ${cause instanceof SyntaxError ? 'it is not JSON' : causeOf(cause)}`, {
      cause,
    });
  }
  if (typeof content?.version !== 'number') throw new Error(`cannot read ${path}: it has no version`);
  if (content.version > knownVersion) {
    throw new Error(`${path} was written by a newer skep (format ${content.version}): upgrade skep`);
  }
  return content;
}

export function writeVersionedFile<Content extends { version: number }>(path: string, content: Content): void {
  try {
    replaceFileDurably(path, `${JSON.stringify(content, null, 2)}\n`);
  } catch (cause) {
    throw new Error(`cannot write ${path}: ${causeOf(cause)}`, { cause });
  }
}
