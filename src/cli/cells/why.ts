import type { Problem } from '../../api/problems.js';
import { type Explanation, why } from '../../api/why.js';
import { ApiClient } from '../../client/api-client.js';
import { paint, print, printable, printJson } from '../output/style.js';
import { describeProblem, obstacleLines } from '../problems/print.js';
import { resolveTarget, type TargetOptions } from '../target.js';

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
  notes = [],
  instances,
}: Explanation): void {
  const which = kind === 'task' ? ` (task ${guid})` : revision ? ` (revision ${revision})` : '';
  print(`${paint('bold', name)}${name === guid ? '' : which}: ${running} of ${wanted} running`);
  if (waiting > 0) print(paint('yellow', printable(`  ${waiting} waiting: ${reason ?? 'being placed'}`)));
  else if (reason) print(printable(`  ${reason}`));
  for (const line of obstacles.flatMap(obstacleLines)) print(line);
  for (const { index, cell, cause } of instances) print(printable(`  #${index}${cell ? ` on ${cell}` : ''}: ${cause}`));
  if (waiting === 0 && !reason && instances.length === 0) print('  Nothing waits, and nothing has restarted or moved.');
  for (const line of notes) print(printable(`  Note: ${line}`));
}

function isAbout({ name, guid }: Explanation, { subject, processGuid, taskGuid }: Problem): boolean {
  const own = processGuid ?? taskGuid;
  return own === undefined ? `${name}/`.startsWith(`${subject}/`) : own === guid;
}

export async function explainWork(name: string, options: TargetOptions & { json?: boolean }): Promise<void> {
  const { work, problems = [] } = await new ApiClient(resolveTarget(options)).call(why, { name });
  if (work.length + problems.length === 0)
    throw new Error(`no service or waiting job is named "${name}". \`skep status\` lists the apps.`);
  if (options.json)
    return printJson(work.map((one) => ({ ...one, problems: problems.filter((problem) => isAbout(one, problem)) })));
  work.forEach(printExplanation);
  for (const problem of problems) print(`\n${describeProblem(problem)}`);
}
