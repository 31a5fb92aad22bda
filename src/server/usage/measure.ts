import { type ContainerUsage, containerUsage, type InstanceUsage, type UsageRequest } from '../../api/usage.js';
import { groupBy } from '../../core/groups.js';
import { splitLines } from '../../platform/lines.js';
import type { ServerParts } from '../parts.js';
import type { Placed } from './instances.js';

const ANSWER_WAIT_MS = 2000;

async function ask({ cells, clock }: ServerParts, cellId: string, request: UsageRequest): Promise<ContainerUsage[]> {
  const stream = cells.openStream(cellId, request);
  if (!stream) throw new Error('the cell has no link');
  const cancel = clock.after(ANSWER_WAIT_MS, () => stream.destroy(new Error('no answer in time')));
  try {
    const answers: ContainerUsage[] = [];
    for await (const line of splitLines(stream.end())) {
      if (answers.push(containerUsage.parse(JSON.parse(line))) >= request.ids.length) break;
    }
    return answers;
  } finally {
    cancel();
  }
}

/** Asks each cell once. */
export async function measure(
  parts: ServerParts,
  selected: readonly Placed[],
  history = false,
): Promise<{ instances: InstanceUsage[]; silentCells: string[] }> {
  const byCell = groupBy(selected, ({ cellId }) => cellId);
  const measured = new Map<string, ContainerUsage>();
  const silentCells: string[] = [];
  const asked = [...byCell].map(async ([cellId, placed]) => {
    const ids = placed.map(({ id }) => id);
    const answers = await ask(parts, cellId, { kind: 'usage', ids, history }).catch(() => {
      silentCells.push(cellId);
      return [];
    });
    for (const usage of answers) if (ids.includes(usage.id)) measured.set(usage.id, usage);
  });
  await Promise.all(asked);
  const instances = selected.flatMap((instance): InstanceUsage[] => {
    const usage = measured.get(instance.id);
    return usage ? [{ ...instance, ...usage }] : [];
  });
  return { instances, silentCells: silentCells.sort() };
}
