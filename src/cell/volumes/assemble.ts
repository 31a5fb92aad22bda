// Puts together all that a cell does about volumes, apart from giving them to containers.
import type { Duplex } from 'node:stream';
import { removal, type VolumeStream } from '../../api/volumes/link.js';
import { type Clock, every } from '../../platform/clock.js';
import { messageOf } from '../../platform/errors.js';
import type { Logger } from '../../platform/logger.js';
import { type JobHandler, VolumeAgent } from './agent.js';
import type { Backups } from './backup/backups.js';
import type { VolumeFolders } from './folders.js';
import { labelOf, receiveVolumes, sendVolumes } from './move.js';
import { revertHandler } from './revert.js';
import { Sizes } from './sizes.js';
import type { Volumes } from './volumes.js';

const MEASURE_MS = 15 * 60_000;

export interface VolumeParts {
  folders: VolumeFolders;
  volumes: Volumes;
  clock: Clock;
  logger: Logger;
}

export interface VolumeService {
  agent: VolumeAgent;
  serve(request: VolumeStream, stream: Duplex): Promise<void>;
}

export function assembleVolumes(parts: VolumeParts, backups: Backups): VolumeService {
  const { folders, volumes, clock, logger } = parts;
  const sizes = new Sizes(folders);
  const inBackground = (work: Promise<unknown>): void =>
    void work.then(
      () => agent.review(),
      (error: unknown) => logger.warn({}, `cannot look after the volumes: ${messageOf(error)}`),
    );
  const tidy = (): void => [folders.emptyTrash(), sizes.measure(({ isNew }) => isNew)].forEach(inBackground);

  const handlers: Record<string, JobHandler> = {
    backup: backups.backUp,
    restore: backups.restore,
    async swap({ operation, generation, volumes: ids }, { signal }) {
      // After a restart the swap may have been made already, and even be in use.
      if (ids.every((id) => folders.describe(id)?.generation === generation)) return;
      await volumes.whenFree(ids, signal, () => folders.swap(operation, generation, ids));
      tidy();
    },
    revert: revertHandler(folders),
    async remove({ input }) {
      const { copies } = removal.parse(input);
      const doomed = folders
        .copies()
        .filter(({ id, generation, kept }) =>
          copies.some((one) => one.id === id && one.generation === generation && one.copy === kept?.copy),
        );
      const held = doomed.find(({ id, kept }) => !kept && volumes.holderOf(id));
      if (held) throw new Error(`a container still holds the volume ${held.id}`);
      for (const { home } of doomed) folders.discard(home);
      await folders.emptyTrash();
    },
  };

  const agent = new VolumeAgent({
    disk: {
      copies: () => sizes.copies(),
      isHeld: (id) => volumes.holderOf(id) !== undefined,
      setAside: (id, atMs) => (folders.setAside(id, atMs), tidy()),
      operations: () => folders.operations(),
      discardOperation: (operation) => (folders.discardOperation(operation), tidy()),
    },
    handlers,
    clock,
    logger,
  });
  folders.onNew = tidy;
  volumes.onRelease = () => agent.review();
  every(clock, MEASURE_MS, () => inBackground(sizes.measure()));
  tidy();

  async function serve(request: VolumeStream, stream: Duplex): Promise<void> {
    const wanted = new AbortController();
    stream.once('close', () => wanted.abort());
    if (request.kind === 'volume-send') return sendVolumes(parts, request, stream, wanted.signal);
    if (request.kind === 'volume-receive') {
      return agent.inTurn(request.operation, async () => {
        wanted.signal.throwIfAborted();
        await receiveVolumes(parts, request, stream);
      });
    }
    const ids = request.volumes;
    const bytes = await sizes.measure(({ id, kept }) => !ids || (!kept && ids.includes(id)));
    agent.review();
    // After the report, which the link sends at the end of this turn.
    await new Promise((resolve) => process.nextTick(resolve));
    stream.resume().end(`${JSON.stringify({ labels: (ids ?? []).map((id) => labelOf(folders, id)), bytes })}\n`);
  }
  return { agent, serve };
}
