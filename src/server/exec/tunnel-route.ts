import { once } from 'node:events';
import type { WebSocket } from 'ws';
import { TUNNEL_PATH, type TunnelCall, tunnelCall } from '../../api/tunnel.js';
import { ownerOf } from '../../core/apps/process-guids.js';
import { runs } from '../../core/apps/records.js';
import { cells } from '../../core/cells/cells.js';
import { accept, answering, type Decision, refuse } from '../../core/decision.js';
import type { State } from '../../core/state/state.js';
import { MAX_TUNNEL_MESSAGE_BYTES, splice, Tunnel } from '../../platform/link/tunnel.js';
import { valueOf } from '../http/http-error.js';
import type { Identity, UpgradeRoute } from '../http/route.js';
import { webSocketRoute } from '../http/web-socket-route.js';
import { permit } from '../identity/permit.js';
import type { ServerParts } from '../parts.js';
import { recordAction } from '../timeline/record.js';
import { CALL_WAIT_MS, instanceToEnter, messageFor, openCellStream, parseCall, pingWhileOpen } from './calls.js';

/** A client opens many connections through one forward, and the timeline should show one. */
const SAME_FORWARD_MS = 3_600_000;
const MAX_REMEMBERED_FORWARDS = 1000;

interface Container {
  id: string;
  cellId: string;
}

function containerOfRun(state: State, id: string, { name }: Identity): Decision<Container> {
  const task = state.tasks.get(id);
  if (runs.get(state, id)?.by === name && task?.policy?.interactive && task.cellId)
    return answering({ id: task.containerId, cellId: task.cellId }, accept());
  return refuse('ResourceNotFound', `no run ${id} waits for your input`);
}

class Tunnels {
  /** When each was last put on the timeline. */
  readonly #forwards = new Map<string, number>();

  constructor(private readonly parts: ServerParts) {}

  async serve(socket: WebSocket, identity: Identity): Promise<void> {
    socket.on('error', () => {});
    pingWhileOpen(socket, this.parts.clock);
    // Made in the listener, since the next message may follow within the same turn.
    let tunnel: Tunnel | undefined;
    socket.once('message', () => (tunnel = new Tunnel(socket, 'the caller has gone')));
    try {
      const [text] = (await once(socket, 'message', { signal: AbortSignal.timeout(CALL_WAIT_MS) })) as [Buffer];
      const call = parseCall(tunnelCall, text.toString());
      const { id, cellId } = await this.#admit(call, identity);
      splice(tunnel!, openCellStream(this.parts, cellId, { ...call, id }));
    } catch (error) {
      if (tunnel) tunnel.destroy(new Error(messageFor(identity, error)));
      else socket.terminate();
    }
  }

  async #admit(call: TunnelCall, identity: Identity): Promise<Container> {
    const { engine } = this.parts;
    if (call.kind === 'attach') {
      await permit(engine, identity, [{ kind: 'run', name: call.run }]);
      return valueOf(await engine.read((state) => containerOfRun(state, call.run, identity)));
    }
    const { id, cellId, processGuid, index } = await instanceToEnter(engine, call, identity);
    if (!cells.get(engine.peek(), cellId)?.description.features?.includes('tunnels'))
      throw new Error(
        `its cell, ${cellId}, runs a skep too old for ${call.kind === 'copy' ? 'cp' : 'forward'}: upgrade it`,
      );
    const event =
      call.kind === 'forward'
        ? { type: 'instance-forwarded', message: `forwarded port ${call.port}` }
        : { type: 'instance-copied', message: `copied files ${call.direction === 'in' ? 'to' : 'from'} ${call.path}` };
    if (call.kind === 'copy' || this.#isNews(`${identity.name} ${id} ${call.port}`, call.probe))
      await recordAction(engine, identity, { ...event, processGuid, index, cellId, ...ownerOf(processGuid) });
    return { id, cellId };
  }

  /** Each `skep forward` begins with a probe. */
  #isNews(forward: string, isProbe = false): boolean {
    const nowMs = this.parts.clock.monotonicMs();
    if (!isProbe && nowMs - (this.#forwards.get(forward) ?? -Infinity) < SAME_FORWARD_MS) return false;
    if (this.#forwards.size >= MAX_REMEMBERED_FORWARDS) this.#forwards.clear();
    this.#forwards.set(forward, nowMs);
    return true;
  }
}

export function tunnelRoute(parts: ServerParts): UpgradeRoute {
  const tunnels = new Tunnels(parts);
  const route = { path: TUNNEL_PATH, roles: [], scope: 'filtered', maxPayload: MAX_TUNNEL_MESSAGE_BYTES } as const;
  return webSocketRoute(parts.engine, route, (socket, identity) => tunnels.serve(socket, identity));
}
