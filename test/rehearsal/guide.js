// What a guide tells its reader to write and to type.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { ROOT } from '../support/cluster.js';

/**
 * `files` are the `ini` blocks, by the name in their first line. `commands` are the lines of the `sh` blocks, by the
 * heading that they stand under. A `console` block is only an illustration.
 */
export function readGuide(name) {
  const page = readFileSync(join(ROOT, 'docs/guides', name), 'utf8');
  const [files, commands] = [{}, new Map()];
  let heading;
  for (const [, title, language, body] of page.matchAll(/^#+ (.*)$|^```(\w+)\n([^]*?)^```$/gm)) {
    heading = title ?? heading;
    if (language === 'ini') files[/^# (\S+)/.exec(body)[1]] = body;
    if (language !== 'sh') continue;
    const lines = body.replaceAll(/\\\n\s*/g, '').split('\n');
    commands.set(heading, [...(commands.get(heading) ?? []), ...lines.filter(Boolean)]);
  }
  return { page, files, commands };
}

/** Those that are neither blank nor a comment. */
export const countLines = (text) => text.split('\n').filter((line) => /^\s*[^\s#]/.test(line)).length;
