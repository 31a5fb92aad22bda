import type { Duplex } from 'node:stream';
import * as z from 'zod';
import { repositoryRequest } from '../api/backups/repository.js';
import { blobRequest } from '../api/builds.js';
import { execRequest } from '../api/exec.js';
import { type ImageAnswer, imageRequest, type ImageRequest } from '../api/images.js';
import { logRequest } from '../api/logs.js';
import { tunnelRequests } from '../api/tunnel.js';
import { usageRequest } from '../api/usage.js';
import { volumeStreams } from '../api/volumes/link.js';
import type { Clock } from '../platform/clock.js';
import { causeOf, messageOf } from '../platform/errors.js';
import type { Builds } from './builds/builds.js';
import type { Running } from './container/running.js';
import type { LogStore } from './logs/log-store.js';
import { serveLogs } from './logs/serve-logs.js';
import type { Runtime } from './runtime/runtime.js';
import { UsageMeter } from './usage-meter.js';
import type { VolumeService } from './volumes/assemble.js';
import type { Backups } from './volumes/backup/backups.js';

const streamRequest = z.discriminatedUnion('kind', [
  logRequest,
  usageRequest,
  execRequest,
  imageRequest,
  repositoryRequest,
  blobRequest,
  ...volumeStreams,
  ...tunnelRequests,
]);

export type ServeStream = (request: unknown, stream: Duplex) => void;

async function serveImage(runtimes: readonly Runtime[], request: ImageRequest, stream: Duplex): Promise<void> {
  const wanted = new AbortController();
  stream.resume().on('close', () => wanted.abort());
  const answer = await runtimes.find((runtime) => runtime.lookUpImage)!.lookUpImage!(request, wanted.signal).catch(
    (error: unknown): ImageAnswer => ({ fault: causeOf(error) }),
  );
  stream.end(`${JSON.stringify(answer)}\n`);
}

/** Answers the streams that the server opens. */
export function streamServer(
  logs: LogStore,
  running: ReadonlyMap<string, Running>,
  runtimes: readonly Runtime[],
  builds: Builds,
  clock: Clock,
  volumes: VolumeService,
  backups: Backups,
): ServeStream {
  const meter = new UsageMeter(running, clock);

  async function serve(raw: unknown, stream: Duplex): Promise<void> {
    const { data: request } = streamRequest.safeParse(raw);
    if (!request) throw new Error('this cell does not know that kind of stream');
    if (request.kind === 'logs') return serveLogs(logs, request, stream);
    if (request.kind === 'image') return serveImage(runtimes, request, stream);
    if (request.kind === 'repository') return backups.serve(request.wish, stream);
    if (request.kind === 'blob') return builds.serveBlob(request.digest, stream);
    if (request.kind === 'exec') {
      const { serveExec } = await import('./exec/serve-exec.js');
      return serveExec(running.get(request.id), request, stream, clock);
    }
    if (request.kind === 'forward' || request.kind === 'copy' || request.kind === 'attach')
      return (await import('./tunnels/serve-tunnel.js')).serveTunnel(running, request, stream, clock);
    if (request.kind !== 'usage') return volumes.serve(request, stream);
    const measured = await meter.measure(request);
    stream.resume().end(measured.map((usage) => `${JSON.stringify(usage)}\n`).join(''));
  }

  return (request, stream) =>
    void serve(request, stream).catch((error: unknown) => stream.destroy(new Error(messageOf(error))));
}
