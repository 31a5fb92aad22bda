import { type Explanation, type Obstacle, why } from '../../api/why.js';
import { ApiClient } from '../../client/api-client.js';
import { paint, print, printable, printJson } from '../output/style.js';
import { resolveTarget, type TargetOptions } from '../target.js';

function printObstacle({ problem, fix, cells, cellCount }: Obstacle): void {
  const others = cellCount > cells.length ? ` and ${cellCount - cells.length} more` : '';
  print(printable(cells.length > 0 ? `    ${cells.join(', ')}${others}: ${problem}` : `    ${problem}`));
  print(paint('dim', printable(`      to fix: ${fix}`)));
}

function printExplanation({
  kind,
  name,
  guid,
  revision,
  wanted,
  running,
  waiting,
  reason,
  obstacles,
  instances,
}: Explanation): void {
  const which = kind === 'task' ? ` (task ${guid})` : revision ? ` (revision ${revision})` : '';
  print(`${paint('bold', name)}${name === guid ? '' : which}: ${running} of ${wanted} running`);
  if (waiting > 0) print(paint('yellow', printable(`  ${waiting} waiting: ${reason ?? 'being placed'}`)));
  else if (reason) print(printable(`  ${reason}`));
  obstacles.forEach(printObstacle);
  for (const { index, cell, cause } of instances) print(printable(`  #${index}${cell ? ` on ${cell}` : ''}: ${cause}`));
  if (waiting === 0 && !reason && instances.length === 0) print('  Nothing waits, and nothing has restarted or moved.');
}

export async function explainWork(name: string, options: TargetOptions & { json?: boolean }): Promise<void> {
  const { work } = await new ApiClient(resolveTarget(options)).call(why, { name });
  if (work.length === 0)
    throw new Error(`no service or waiting job is named "${name}". \`skep status\` lists the apps.`);
  if (options.json) printJson(work);
  else work.forEach(printExplanation);
}
