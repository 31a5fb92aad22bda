import { drainCell, type DrainItem, getDrain, previewDrain, uncordonCell } from '../../api/cells.js';
import { ApiClient } from '../../client/api-client.js';
import { confirm } from '../output/confirm.js';
import { startProgress } from '../output/progress.js';
import { print, printable, printJson } from '../output/style.js';
import { count } from '../output/words.js';
import { poll } from '../reconnect.js';
import { resolveTarget, type TargetOptions } from '../target.js';

const LINES_SHOWN = 15;

export interface DrainOptions extends TargetOptions {
  dryRun?: boolean;
  force?: boolean;
  moveVolumes?: boolean;
  deadline?: number;
  detach?: boolean;
  yes?: boolean;
  json?: boolean;
}

const lineOf = ({ name, index, detail }: DrainItem): string =>
  printable(`${name}${index === undefined ? '' : ` #${index}`}: ${detail}`);

async function preview(client: ApiClient, cell: string, { json, moveVolumes }: DrainOptions): Promise<void> {
  const { items } = await client.call(previewDrain, { cell, volumes: moveVolumes ? 'move' : undefined });
  if (json) return printJson(items);
  for (const item of items) print(`  ${lineOf(item)}`);
  const blocked = items.filter(({ status }) => status === 'blocked').length;
  if (items.length === 0) print(`Nothing runs on ${cell}.`);
  else print(blocked > 0 ? `${count(blocked, 'instance')} could not leave ${cell}.` : `Everything can leave ${cell}.`);
}

async function follow(client: ApiClient, cell: string): Promise<void> {
  const progress = startProgress();
  try {
    for await (const { draining, items } of poll(() => client.call(getDrain, { cell }))) {
      if (!draining) throw new Error(`${cell} was uncordoned before the drain was done`);
      if (items.length === 0) return;
      const blockedFirst = items.toSorted((a, b) => Number(b.status === 'blocked') - Number(a.status === 'blocked'));
      const more = items.length > LINES_SHOWN ? [`and ${items.length - LINES_SHOWN} more`] : [];
      progress.show([...blockedFirst.slice(0, LINES_SHOWN).map(lineOf), ...more]);
    }
  } finally {
    progress.stop();
  }
}

export async function drain(cell: string, options: DrainOptions): Promise<void> {
  const client = new ApiClient(resolveTarget(options));
  if (options.dryRun) return preview(client, cell, options);
  if (options.force) await confirm(`Stop the services that have volumes on ${cell}, until it is uncordoned?`, options);
  const { force, moveVolumes, deadline: deadlineMs } = options;
  if (moveVolumes) await confirm(`Move the volumes off ${cell}? Each of their services stops for a moment.`, options);
  const { items } = await client.call(drainCell, { cell, force, moveVolumes, deadlineMs });
  if (options.json) printJson(items);
  else if (items.length > 0) print(`Draining ${cell}. The server goes on if you leave.`);
  if (options.detach) return;
  await follow(client, cell);
  if (!options.json) print(`${cell} is empty, and gets no work until: skep uncordon ${cell}`);
}

export async function uncordon(cell: string, options: TargetOptions): Promise<void> {
  await new ApiClient(resolveTarget(options)).call(uncordonCell, { cell });
  print(`${cell} takes work again. \`skep rebalance\` moves some there.`);
}
