import type * as z from 'zod';
import { chooseSnapshot, shortId } from '../../api/backups/choose.js';
import { backUpStore, backUpVolumes, listSnapshots, readDump, restoreVolumes } from '../../api/backups/endpoints.js';
import type { RepositoryAccess, Snapshot } from '../../api/backups/repository.js';
import { beginBackup, beginRestore } from '../../core/apps/volumes/backups/begin.js';
import { wantChore } from '../../core/apps/volumes/backups/chores.js';
import {
  cellsForRepository,
  NO_CELL,
  readyRepository,
  repositoryOf,
} from '../../core/apps/volumes/backups/repository.js';
import { accept, answering } from '../../core/decision.js';
import { isHeld } from '../../core/hold/hold.js';
import { askedBy, by } from '../../core/notes.js';
import type { State } from '../../core/state/state.js';
import { serve, serveBytes, serveLines } from '../http/endpoints.js';
import { HttpError, valueOf } from '../http/http-error.js';
import type { Identity, Route } from '../http/route.js';
import type { ServerParts } from '../parts.js';
import { recordAction } from '../timeline/record.js';
import { askAnyCell } from './ask.js';
import { RepositoryChores } from './chores.js';
import { whileCallerWaits } from './patience.js';

const nameOf = ({ app, service }: { app: string; service: string }): string => `${app}/${service}`;

function choreObstacle(state: State, name: 'set-up' | 'store'): string | undefined {
  if (name === 'store' && isHeld(state)) return 'the cluster is on hold: run `skep resume` first';
  return cellsForRepository(state).length === 0 ? NO_CELL : undefined;
}

/** Resolves once the chore is neither wanted nor running, or cannot be done now, or the signal aborts. */
function untilChoreEnds({ engine }: ServerParts, name: 'set-up' | 'store', signal: AbortSignal): Promise<void> {
  return new Promise((resolve) => {
    const end = (): void => (stop(), resolve());
    const look = (): void => {
      const { running, chores } = (engine.isServing && repositoryOf(engine.peek())) || {};
      const isPending = running?.name === name || chores?.[name]?.wanted;
      if (!isPending || signal.aborted || choreObstacle(engine.peek(), name)) end();
    };
    const stop = engine.listen({ committed: look, interrupted: end });
    signal.addEventListener('abort', end);
    look();
  });
}

/** The settings may have been given a moment ago, or what made the set-up fail have been put right. */
async function openRepository(
  parts: ServerParts,
  signal: AbortSignal,
): Promise<{ access: RepositoryAccess; cluster: string }> {
  await parts.engine.execute((state) => wantChore(state, 'set-up'));
  await untilChoreEnds(parts, 'set-up', signal);
  return valueOf(await parts.engine.read(readyRepository));
}

async function snapshotsOf(
  parts: ServerParts,
  { role }: Identity,
  service: string,
  signal: AbortSignal,
): Promise<{ snapshots: Snapshot[]; cluster: string; access: RepositoryAccess; cellId: string }> {
  const { access, cluster } = await openRepository(parts, signal);
  const { snapshots, fault, cellId } = await askAnyCell(parts, { action: 'list', access, service }, signal);
  if (!snapshots) throw new HttpError(409, 'ResourceConflict', `cannot list the snapshots: ${fault}`);
  // Clusters may share a repository, and another's app of this name is not the deployer's.
  const seen = snapshots.filter((one) => role !== 'deployer' || (one.cluster === cluster && one.service === service));
  return { snapshots: seen, cluster, access, cellId: cellId! };
}

function chosen(
  { snapshots, cluster }: { snapshots: Snapshot[]; cluster: string },
  wanted: string | undefined,
  owner: string,
): Snapshot {
  const snapshot = chooseSnapshot(snapshots, wanted, { owner, cluster });
  if (typeof snapshot === 'string') throw new HttpError(404, 'ResourceNotFound', snapshot);
  return snapshot;
}

async function* storeOutcome(
  parts: ServerParts,
  signal: AbortSignal,
): AsyncGenerator<z.output<typeof backUpStore.output>> {
  await untilChoreEnds(parts, 'store', signal);
  yield parts.engine.read((state) => {
    const { chores, storeSnapshot, running } = repositoryOf(state)!;
    const isPending = running?.name === 'store' || chores.store?.wanted;
    const error = isPending ? (choreObstacle(state, 'store') ?? 'it was interrupted') : chores.store?.failure?.cause;
    return error === undefined ? { snapshot: storeSnapshot } : { error };
  });
}

export function backupRoutes(parts: ServerParts): Route[] {
  const { engine, clock } = parts;
  new RepositoryChores(parts);
  return [
    serve(backUpVolumes, async (input, { identity: { name }, signal }) => {
      await openRepository(parts, whileCallerWaits(clock, signal));
      signal.throwIfAborted();
      return valueOf(
        await engine.execute(by(name, (state, context) => beginBackup(state, nameOf(input), name, context))),
      );
    }),
    serve(listSnapshots, async (input, { identity, signal }) => {
      const { snapshots, cluster } = await snapshotsOf(parts, identity, nameOf(input), whileCallerWaits(clock, signal));
      return { snapshots, cluster };
    }),
    serve(restoreVolumes, async (input, { identity, signal }) => {
      const owner = nameOf(input.from ?? input);
      const snapshot = chosen(
        await snapshotsOf(parts, identity, owner, whileCallerWaits(clock, signal)),
        input.snapshot,
        owner,
      );
      const request = { service: nameOf(input), snapshot, cellId: input.cell, by: identity.name };
      const decision = await engine.execute(
        askedBy(identity, (state, context) => {
          const begun = beginRestore(state, request, context);
          return begun.ok && input.dryRun ? answering(begun.value, accept()) : begun;
        }),
      );
      return valueOf(decision);
    }),
    serveBytes(readDump, async (input, { identity, signal }) => {
      const found = await snapshotsOf(parts, identity, nameOf(input), whileCallerWaits(clock, signal));
      const { id, kind } = chosen(found, input.snapshot, nameOf(input));
      if (kind !== 'dump')
        throw new HttpError(400, 'InvalidRequest', `the snapshot ${shortId(id)} holds volumes, not a dump`);
      const about = { app: input.app, name: input.service };
      await recordAction(engine, identity, { type: 'dump-read', message: `fetched the dump ${shortId(id)}`, ...about });
      const wish = { action: 'dump', access: found.access, snapshot: id };
      const stream = parts.cells.openStream(found.cellId, { kind: 'repository', wish });
      if (!stream) throw new HttpError(409, 'ResourceConflict', NO_CELL);
      signal.addEventListener('abort', () => stream.destroy());
      return stream.end();
    }),
    serveLines(backUpStore, async ({ ifDue }, { signal }) => {
      await openRepository(parts, whileCallerWaits(clock, signal));
      if (!ifDue) await engine.execute((state) => wantChore(state, 'store'));
      return storeOutcome(parts, signal);
    }),
  ];
}
