import { listVolumes, revertVolumes } from '../../api/volumes/endpoints.js';
import { ApiClient } from '../../client/api-client.js';
import { confirm } from '../output/confirm.js';
import { print } from '../output/style.js';
import { age } from '../output/words.js';
import { parseService } from '../subject.js';
import { resolveTarget, type TargetOptions } from '../target.js';
import { followOperation } from './follow.js';
import { awaitService } from './move.js';

export async function revert(subject: string, copy: string, options: TargetOptions & { yes?: boolean }): Promise<void> {
  const client = new ApiClient(resolveTarget(options));
  const names = parseService(subject);
  const { volumes } = await client.call(listVolumes, { app: names.app });
  const kept = volumes.find((one) => one.service === subject && one.copy === copy);
  // The server refuses the other case, with its reason.
  if (kept) {
    const what = `its data as it was ${age(kept.keptAt!)} ago, on ${kept.cellId}`;
    await confirm(`Stop ${subject}, and start it with ${what}? Its present data is kept as a copy.`, options);
  }
  const done = await followOperation(client, await client.call(revertVolumes, { ...names, copy }));
  print(
    `${subject} has the data of the copy ${copy}, on ${done.cellId}. \`skep volume list\` shows what that replaced.`,
  );
  await awaitService(client, done);
}
