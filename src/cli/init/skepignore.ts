// The `.skepignore` files that `skep init` writes. Each source has its own.
import { existsSync, readdirSync } from 'node:fs';
import { join, relative } from 'node:path';
import { isWithin } from '../../compose/paths.js';
import { IGNORE_FILE, linesOfIgnoreFile, rulesFrom } from '../apps/ignore-files.js';

const HEADING = '# What skep apply does not upload, besides .git and .env. The syntax is that of .gitignore.';
const SENSITIVE = ['.env.*', '!.env.example', '*.env', 'id_rsa', 'id_ecdsa', 'id_ed25519', 'skep.key*'];

export interface IgnoreRequest {
  /** The project's own first, then those of its other sources. All paths are absolute. */
  folders: readonly string[];
  /** Patterns for what the project's build makes again. */
  made: readonly string[];
  /** What an apply of the Compose project leaves out by itself. */
  leftOut?: readonly string[];
}

/** The files to write, by path, and what to tell the user of them. */
export function ignoreFilesFor({ folders, made, leftOut = [] }: IgnoreRequest): {
  files: Map<string, string>;
  notes: string[];
} {
  const [files, notes] = [new Map<string, string>(), [] as string[]];
  for (const folder of new Set(folders)) {
    const file = join(folder, IGNORE_FILE);
    const inside = leftOut
      .filter((path) => path !== folder && isWithin(path, folder))
      .map((path) => relative(folder, path));
    const patternOf = (path: string): string => `/${path.replace(/[*?[\\]/g, '\\$&')}`;
    if (existsSync(file)) {
      const rules = rulesFrom(linesOfIgnoreFile(file));
      const lacking = inside.filter((path) => !rules.ignores(`${path}/`)).map(patternOf);
      if (lacking.length > 0)
        notes.push(`Add these lines to ${relative('.', file)}, or skep uploads them: ${lacking.join(' ')}`);
      continue;
    }
    const usual = [...SENSITIVE, ...(folder === folders[0] ? new Set(made) : [])];
    const rules = rulesFrom(usual);
    const hidden = readdirSync(folder).filter((name) => name !== '.env' && rules.ignores(`${name}/`));
    if (folder !== folders[0] && hidden.length + inside.length === 0) continue;
    files.set(file, [HEADING, ...usual, ...inside.map(patternOf), ''].join('\n'));
    if (hidden.length > 0)
      notes.push(
        `${relative('.', file)} leaves out ${hidden.join(', ')}. If the project needs one, add the line !NAME.`,
      );
  }
  return { files, notes };
}
