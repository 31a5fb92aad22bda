import { importSecrets } from '../../api/apps/secrets.js';
import { ApiClient } from '../../client/api-client.js';
import type { Target } from '../../client/target.js';
import type { Dotenv } from '../../manifest/dotenv.js';
import type { Fault } from '../../manifest/faults.js';
import { MAX_SECRET_BYTES } from '../../manifest/limits.js';
import { SECRET_NAME_PATTERN, SECRET_NAME_RULE } from '../../manifest/names.js';
import { byteLength } from '../../manifest/text.js';
import { note, print, printable } from '../output/style.js';
import { count } from '../output/words.js';
import { readVariablesFile } from '../variables-file.js';
import { followDeploy } from './follow-deploy.js';
import { warnOfMisspeltApp } from './secrets.js';

function unfitIn({ values, lines }: Dotenv): Fault[] {
  return [...values].flatMap(([key, value]) => {
    const at = { line: lines.get(key)!, key };
    if (!SECRET_NAME_PATTERN.test(key)) return { ...at, cause: `is not the name of a secret: ${SECRET_NAME_RULE}` };
    return byteLength(value) > MAX_SECRET_BYTES ? { ...at, cause: 'a secret may hold at most 64 KiB' } : [];
  });
}

export async function importFile(
  target: Target,
  app: string,
  path: string,
  options: { detach?: boolean },
): Promise<void> {
  const values = await readVariablesFile(path, unfitIn);
  const client = new ApiClient(target);
  const { secrets, deploy } = await client.call(importSecrets, { app, values });
  print(`Imported ${count(secrets.length, 'secret')} into ${app}`);
  for (const change of ['added', 'changed', 'unchanged']) {
    const names = secrets.filter((secret) => secret.change === change).map(({ name }) => name);
    if (names.length > 0) print(`  ${change}: ${names.join(', ')}`);
  }
  for (const { name, warning } of secrets) if (warning) note(`${name}: ${printable(warning)}`);
  const { name } = secrets.find(({ change }) => change === 'added') ?? {};
  if (name) {
    print(`To use a secret, write \${{ secrets.${name} }} in skep.yaml.`);
    print(`In a Compose file, write \${${name}}, and list it in x-skep: { secret_variables: [${name}] }.`);
  }
  if (!deploy) return warnOfMisspeltApp(client, app);
  print(`Deploying their users as revision ${deploy.revision}`);
  await followDeploy(client, deploy, options);
}
