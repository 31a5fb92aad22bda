import type { Duplex } from 'node:stream';
import type { TunnelRequest } from '../../api/tunnel.js';
import { type Clock, sleep } from '../../platform/clock.js';
import type { Running } from '../container/running.js';
import { serveCopy } from './copy.js';
import { serveForward } from './forward.js';

const LOOK_AGAIN_MS = 25;

export async function serveTunnel(
  running: ReadonlyMap<string, Running>,
  request: TunnelRequest,
  stream: Duplex,
  clock: Clock,
): Promise<void> {
  // A run's caller comes while its image may still be pulled, and leaves if the run fails.
  while (request.kind === 'attach' && !running.has(request.id) && !stream.destroyed) await sleep(clock, LOOK_AGAIN_MS);
  const container = running.get(request.id);
  if (!container) throw new Error('the instance is not running');
  if (request.kind === 'forward') return serveForward(container, request, stream);
  if (request.kind === 'copy') return serveCopy(container, request, stream, clock);
  if (!container.console?.attach({ stream, terminal: request.terminal }))
    throw new Error('the run is not interactive, or another terminal is attached to it');
}
