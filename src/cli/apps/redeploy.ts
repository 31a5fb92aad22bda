import { restartApp, rollBackApp } from '../../api/apps/apps.js';
import { ApiClient } from '../../client/api-client.js';
import type { Target } from '../../client/target.js';
import { print } from '../output/style.js';
import { UsageError } from '../usage-error.js';
import { followDeploy } from './follow-deploy.js';
import { parseSubject } from './subject.js';

export async function rollback(
  target: Target,
  subject: string,
  number: string | undefined,
  options: { detach?: boolean },
): Promise<void> {
  const { app, name } = parseSubject(subject);
  if (name !== undefined) throw new UsageError(`a revision is of a whole app: skep rollback ${app}`);
  if (number !== undefined && !/^[1-9]\d{0,8}$/.test(number)) {
    throw new UsageError(`a revision is a number from skep history ${app}, not "${number}"`);
  }
  const client = new ApiClient(target);
  const applied = await client.call(rollBackApp, { app, revision: number === undefined ? undefined : Number(number) });
  print(`Rolling ${app} back${number === undefined ? '' : ` to revision ${number}`}, as revision ${applied.revision}`);
  await followDeploy(client, applied, options);
}

export async function restart(target: Target, subject: string, options: { detach?: boolean }): Promise<void> {
  const { app, name: service } = parseSubject(subject);
  const client = new ApiClient(target);
  const applied = await client.call(restartApp, { app, service });
  print(`Restarting ${subject}, as revision ${applied.revision}`);
  await followDeploy(client, applied, options);
}
