import { createReadStream } from 'node:fs';
import { buffer } from 'node:stream/consumers';
import { importSecrets, MAX_SECRET_BYTES } from '../../api/apps/secrets.js';
import { ApiClient } from '../../client/api-client.js';
import type { Target } from '../../client/target.js';
import { type Dotenv, readDotenv } from '../../manifest/dotenv.js';
import { describeFaults, type Fault, linesOf } from '../../manifest/faults.js';
import { SECRET_NAME_PATTERN, SECRET_NAME_RULE } from '../../manifest/names.js';
import { byteLength, MAX_FILE_BYTES } from '../../manifest/text.js';
import { causeOf } from '../../platform/errors.js';
import { note, print, printable } from '../output/style.js';
import { count } from '../output/words.js';
import { followDeploy } from './follow-deploy.js';

function unfitIn({ values, lines }: Dotenv): Fault[] {
  return [...values].flatMap(([key, value]) => {
    const at = { line: lines.get(key)!, key };
    if (!SECRET_NAME_PATTERN.test(key)) return { ...at, cause: `is not the name of a secret: ${SECRET_NAME_RULE}` };
    return byteLength(value) > MAX_SECRET_BYTES ? { ...at, cause: 'a secret may hold at most 64 KiB' } : [];
  });
}

async function readValues(path: string): Promise<Record<string, string>> {
  const file = path === '-' ? 'stdin' : path;
  const stream = path === '-' ? process.stdin : createReadStream(path, { end: MAX_FILE_BYTES });
  const content = await buffer(stream).catch((cause: unknown) => {
    throw new Error(`cannot read ${file}: ${causeOf(cause)}`, { cause });
  });
  const dotenv = readDotenv(content);
  const faults = [...dotenv.faults, ...unfitIn(dotenv)].sort((a, b) => a.line - b.line);
  if (faults.length > 0) throw new Error(describeFaults(file, faults, 'imported'));
  if (dotenv.values.size === 0) throw new Error(`${file} has no variables, so nothing was imported`);
  for (const warning of linesOf(file, dotenv.warnings)) process.stderr.write(`skep: warning: ${warning}\n`);
  return Object.fromEntries(dotenv.values);
}

export async function importFile(
  target: Target,
  app: string,
  path: string,
  options: { detach?: boolean },
): Promise<void> {
  const values = await readValues(path);
  const client = new ApiClient(target);
  const { secrets, deploy } = await client.call(importSecrets, { app, values });
  print(`Imported ${count(secrets.length, 'secret')} into ${app}`);
  for (const change of ['added', 'changed', 'unchanged']) {
    const names = secrets.filter((secret) => secret.change === change).map(({ name }) => name);
    if (names.length > 0) print(`  ${change}: ${names.join(', ')}`);
  }
  for (const { name, warning } of secrets) if (warning) note(`${name}: ${printable(warning)}`);
  const { name } = secrets.find(({ change }) => change === 'added') ?? {};
  if (name) print(`Work gets a secret once its "env" names it, as in ${name}: \${{ secrets.${name} }}`);
  if (!deploy) return;
  print(`Deploying their users as revision ${deploy.revision}`);
  await followDeploy(client, deploy, options);
}
