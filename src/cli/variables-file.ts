import { createReadStream } from 'node:fs';
import { buffer } from 'node:stream/consumers';
import { type Dotenv, readDotenv } from '../manifest/dotenv.js';
import { describeFaults, type Fault, linesOf } from '../manifest/faults.js';
import { MAX_FILE_BYTES } from '../manifest/text.js';
import { causeOf } from '../platform/errors.js';
import { warn } from './output/style.js';

/** Reads a `.env` file, or stdin for `-`. It throws every fault at once, those that `unfitIn` finds too. */
export async function readVariablesFile(
  path: string,
  unfitIn: (dotenv: Dotenv) => Fault[],
): Promise<Record<string, string>> {
  const file = path === '-' ? 'stdin' : path;
  const stream = path === '-' ? process.stdin : createReadStream(path, { end: MAX_FILE_BYTES });
  const content = await buffer(stream).catch((cause: unknown) => {
    throw new Error(`cannot read ${file}: ${causeOf(cause)}`, { cause });
  });
  const dotenv = readDotenv(content);
  const faults = [...dotenv.faults, ...unfitIn(dotenv)].sort((a, b) => a.line - b.line);
  if (faults.length > 0) throw new Error(describeFaults(file, faults, 'imported'));
  if (dotenv.values.size === 0) throw new Error(`${file} has no variables, so nothing was imported`);
  for (const warning of linesOf(file, dotenv.warnings)) warn(warning);
  return Object.fromEntries(dotenv.values);
}
