import { getHold, type HoldStatus, resume as endHold } from '../../api/hold.js';
import { ApiClient } from '../../client/api-client.js';
import { confirm } from '../output/confirm.js';
import { print, printJson } from '../output/style.js';
import { resolveTarget, type TargetOptions } from '../target.js';

function printDifferences({ cause, unexpected, pendingTasks, silentCells }: HoldStatus): void {
  const section = (heading: string, lines: string[]): void => {
    if (lines.length > 0) print([heading, ...lines.map((line) => `  ${line}`)].join('\n'));
  };
  print(`The cluster is on hold, because ${cause}.`);
  section(
    'Running, but not wanted by the store. Resuming stops these:',
    unexpected.map(({ cell, name, index }) => `${name}${index === undefined ? '' : ` #${index}`} on ${cell}`),
  );
  section(
    'Pending in the store, but they may have run since. Resuming starts these, unless you `skep task cancel` them:',
    pendingTasks.map(({ guid, name }) => (guid === name ? guid : `${guid} (${name})`)),
  );
  section('Not connected, so what runs there is unknown:', silentCells);
  if (unexpected.length + pendingTasks.length + silentCells.length === 0) print('The cells and the store agree.');
}

export async function resume(
  options: TargetOptions & { dryRun?: boolean; yes?: boolean; json?: boolean },
): Promise<void> {
  const client = new ApiClient(resolveTarget(options));
  const status = await client.call(getHold, {});
  if (options.json) printJson(status);
  else if (status.cause) printDifferences(status);
  else print('The cluster is not on hold.');
  if (options.dryRun || !status.cause) return;
  await confirm('Resume?', options);
  await client.call(endHold, {});
  if (!options.json) print('Resumed.');
}
