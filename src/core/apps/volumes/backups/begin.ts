import type { RestoreDetails } from '../../../../api/backups/jobs.js';
import { shortId } from '../../../../api/backups/choose.js';
import type { Snapshot } from '../../../../api/backups/repository.js';
import type { VolumeOperation } from '../../../../api/volumes/operations.js';
import type { Cell } from '../../../cells/cells.js';
import { type Context, type Decision, refuse, type Refused } from '../../../decision.js';
import { homesOfService } from '../../../placement/volumes.js';
import type { State } from '../../../state/state.js';
import { apps } from '../../records.js';
import { noSuchApp } from '../../refusals.js';
import { beginOperation, locateVolumes } from '../begin.js';
import { declaredVolumes, namesIn } from '../service.js';
import { chooseCell } from '../targets.js';
import { readyRepository } from './repository.js';

function tooOld({ description: { id, features } }: Cell): Refused | undefined {
  if (features?.includes('backups')) return undefined;
  return refuse('ResourceConflict', `the cell ${id} runs a skep too old for backups: upgrade it`);
}

export function beginBackup(
  state: State,
  service: string,
  by: string | undefined,
  context: Context,
): Decision<VolumeOperation> {
  const [located, repository] = [locateVolumes(state, service), readyRepository(state)];
  if (!located.ok) return located;
  if (!repository.ok) return repository;
  const { cell, volumes: all } = located.value;
  const declared = declaredVolumes(state, service).filter((id) => all.includes(id));
  const volumes = declared.length > 0 ? declared : all;
  return tooOld(cell) ?? beginOperation(state, { kind: 'backup', service, volumes, cell, by }, context);
}

/** Volumes are matched by name, but a service's only volume takes a snapshot's only one. */
function sourcesOf(service: string, declared: readonly string[], { volumes }: Snapshot): Record<string, string> {
  if (declared.length === 1 && volumes.length === 1) return { [declared[0]!]: volumes[0]! };
  const all = volumes.map((name): [string, string] => [`${service}/${name}`, name]);
  return Object.fromEntries(all.filter(([id]) => declared.length === 0 || declared.includes(id)));
}

export function beginRestore(
  state: State,
  { service, snapshot, cellId, by }: { service: string; snapshot: Snapshot; cellId?: string; by?: string },
  context: Context,
): Decision<VolumeOperation> {
  const [id, from, declared] = [shortId(snapshot.id), snapshot.service!, declaredVolumes(state, service)];
  if (snapshot.kind === 'dump') {
    const how = `\`skep volume restore ${from} ${id} --dump FILE\` fetches it, for you to load`;
    const others = `\`skep volume snapshots ${from}\` shows whether an older one holds volumes`;
    return refuse(
      'InvalidRequest',
      `the snapshot ${id} is the output of backup.command, not a volume: ${how}, and ${others}`,
    );
  }
  // The name is probably mistyped, since no service of that name has or had volumes.
  if (from !== service && declared.length === 0 && homesOfService(state, service).size === 0) {
    const { app } = namesIn(service);
    if (!apps.get(state, app)) return noSuchApp(state, app);
    return refuse('ResourceNotFound', `${service} is not a service with volumes: apply its manifest first`);
  }
  const sources = sourcesOf(service, declared, snapshot);
  const volumes = Object.keys(sources);
  if (volumes.length === 0) {
    const names = snapshot.volumes.join(', ');
    return refuse('InvalidRequest', `the snapshot ${id} holds ${names}, and ${service} has no volume of such a name`);
  }
  const cell = chooseCell(state, service, cellId);
  if (!cell.ok) return cell;
  const details: RestoreDetails = { snapshot: id, time: snapshot.time, from, bytes: snapshot.bytes, sources };
  const request = { kind: 'restore', service, volumes, cell: cell.value, by, details } as const;
  return tooOld(cell.value) ?? beginOperation(state, request, context);
}
