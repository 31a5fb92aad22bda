import { restartApp, rollBackApp, type RolledBack } from '../../api/apps/apps.js';
import { ApiClient } from '../../client/api-client.js';
import type { Target } from '../../client/target.js';
import { paint, print } from '../output/style.js';
import { parseSubject } from '../subject.js';
import { UsageError } from '../usage-error.js';
import { followDeploy } from './follow-deploy.js';

function describeOlderSecrets({ app, target, olderSecrets = [] }: RolledBack, askedForCurrent = false): string {
  const secrets = `${olderSecrets.length === 1 ? 'secret' : 'secrets'} ${olderSecrets.join(', ')}`;
  if (askedForCurrent) return `There is no current value of the ${secrets}, so it keeps what revision ${target} had.`;
  return (
    `The ${secrets} changed after revision ${target}, which comes back with what it had then.\n` +
    `To use today's values instead: skep rollback ${app} ${target} --current-secrets`
  );
}

export async function rollback(
  target: Target,
  subject: string,
  number: string | undefined,
  options: { detach?: boolean; currentSecrets?: boolean },
): Promise<void> {
  const { app, name } = parseSubject(subject);
  if (name !== undefined) throw new UsageError(`a revision is of a whole app: skep rollback ${app}`);
  if (number !== undefined && !/^[1-9]\d{0,8}$/.test(number)) {
    throw new UsageError(`a revision is a number from skep history ${app}, not "${number}"`);
  }
  const client = new ApiClient(target);
  const { currentSecrets } = options;
  const revision = number === undefined ? undefined : Number(number);
  const applied = await client.call(rollBackApp, { app, revision, currentSecrets });
  print(`Rolling ${app} back${number === undefined ? '' : ` to revision ${number}`}, as revision ${applied.revision}`);
  if (applied.olderSecrets?.length) print(paint('yellow', describeOlderSecrets(applied, currentSecrets)));
  await followDeploy(client, applied, options);
}

export async function restart(target: Target, subject: string, options: { detach?: boolean }): Promise<void> {
  const { app, name: service } = parseSubject(subject);
  const client = new ApiClient(target);
  const applied = await client.call(restartApp, { app, service });
  print(`Restarting ${subject}, as revision ${applied.revision}`);
  await followDeploy(client, applied, options);
}
