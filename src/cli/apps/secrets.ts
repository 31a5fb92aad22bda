import { listApps } from '../../api/apps/apps.js';
import { deleteSecret, getSecrets, putSecret } from '../../api/apps/secrets.js';
import { ApiClient } from '../../client/api-client.js';
import type { Target } from '../../client/target.js';
import { MAX_SECRET_BYTES } from '../../manifest/limits.js';
import { didYouMean } from '../../manifest/names.js';
import { confirm } from '../output/confirm.js';
import { note, print, printable, printJson, warn } from '../output/style.js';
import { formatTable } from '../output/table.js';
import { age } from '../output/words.js';
import { readValue } from '../read-value.js';
import { parseSubject } from '../subject.js';
import { UsageError } from '../usage-error.js';
import { followDeploy } from './follow-deploy.js';

function parseSecret(subject: string): { app: string; name: string } {
  // Whatever follows a "=" may be a value, which no message must repeat.
  if (subject.includes('=')) throw new UsageError('give the value on stdin, which keeps it out of your history');
  const { app, name } = parseSubject(subject);
  if (name === undefined) throw new UsageError(`name the app and the secret, such as shop/api_key, not "${subject}"`);
  return { app, name };
}

/** A new app gets its secrets before its first deploy, so only a name like that of another app is suspect. */
export async function warnOfMisspeltApp(client: ApiClient, app: string): Promise<void> {
  const names = (await client.call(listApps, {})).apps.map(({ name }) => name);
  const hint = names.includes(app) ? '' : didYouMean(app, names);
  if (hint) warn(`there is no app "${app}" yet, so nothing uses its secrets${hint}`);
}

export async function setSecret(target: Target, subject: string, options: { detach?: boolean }): Promise<void> {
  const secret = parseSecret(subject);
  const value = await readValue({ name: subject, what: 'a secret', maxBytes: MAX_SECRET_BYTES, secret: true });
  const client = new ApiClient(target);
  const { version, deploy, warning } = await client.call(putSecret, { ...secret, value });
  print(
    `Set ${subject} (version ${version})${deploy ? `, and deploying its users as revision ${deploy.revision}` : ''}`,
  );
  if (warning) note(printable(warning));
  await (deploy ? followDeploy(client, deploy, options) : warnOfMisspeltApp(client, secret.app));
}

export async function listSecrets(
  target: Target,
  app: string | undefined,
  { json }: { json?: boolean },
): Promise<void> {
  const { secrets } = await new ApiClient(target).call(getSecrets, { app });
  if (json) return printJson(secrets);
  if (secrets.length === 0) return print(`There are no secrets. Set one with: skep secret set ${app ?? 'APP'}/NAME`);
  const rows = secrets.map((one) => [
    `${one.app}/${one.name}`,
    String(one.version),
    `${age(one.updatedAt)} ago`,
    printable(one.by ?? '-'),
  ]);
  process.stdout.write(formatTable(['SECRET', 'VERSION', 'SET', 'BY'], rows));
}

export async function removeSecret(target: Target, subject: string, options: { yes?: boolean }): Promise<void> {
  const secret = parseSecret(subject);
  await confirm(`Remove the secret ${subject}?`, options);
  await new ApiClient(target).call(deleteSecret, secret);
  print(`Removed ${subject}`);
}
