import { formatBytes } from '../../api/format.js';
import { listVolumes, type VolumeSummary } from '../../api/volumes/endpoints.js';
import { ApiClient } from '../../client/api-client.js';
import { note, paint, print, printable, printJson } from '../output/style.js';
import { formatTable } from '../output/table.js';
import { operationLine } from '../output/volume-operation.js';
import { age } from '../output/words.js';
import { parseSubject } from '../subject.js';
import { resolveTarget, type TargetOptions } from '../target.js';

function stateOf({ state, copy, keptAt }: VolumeSummary): string {
  const words = state.replace('-', ' ');
  if (copy) return paint('dim', `${words} ${age(keptAt!)} ago (copy ${copy})`);
  return paint(state === 'in-use' ? 'green' : state === 'missing' ? 'red' : 'yellow', words);
}

function rowOf(volume: VolumeSummary): string[] {
  const { id, cellId, connected, bytes, lastBackup, copy, state } = volume;
  const backup = lastBackup ? `${age(lastBackup.time)} ago` : copy || state === 'unclaimed' ? '-' : 'never';
  const cell = connected ? cellId : `${cellId} ${paint('red', '(not connected)')}`;
  return [printable(id), cell, bytes === undefined ? '-' : formatBytes(bytes), backup, stateOf(volume)];
}

export async function showVolumes(
  subject: string | undefined,
  options: TargetOptions & { json?: boolean },
): Promise<void> {
  const { app, name } = subject === undefined ? {} : parseSubject(subject);
  const answer = await new ApiClient(resolveTarget(options)).call(listVolumes, { app, sizes: 'measure' });
  const isWanted = ({ service }: { service: string }): boolean => name === undefined || service === subject;
  const [volumes, operations] = [
    answer.volumes.filter(isWanted),
    [...answer.operations, ...answer.failures].filter(isWanted),
  ];
  if (options.json) return printJson(volumes);
  if (volumes.length === 0)
    note(subject ? `${subject} has no volumes.` : 'there are no volumes. A service gets one with `volumes`.');
  else process.stdout.write(formatTable(['VOLUME', 'CELL', 'SIZE', 'LAST BACKUP', 'STATE'], volumes.map(rowOf)));
  if (operations.length > 0) print(['', ...operations.map(operationLine)].join('\n'));
}
