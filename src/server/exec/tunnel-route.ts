import { once } from 'node:events';
import { type WebSocket, WebSocketServer } from 'ws';
import { appOfName } from '../../api/scope.js';
import { TUNNEL_PATH, type TunnelCall, tunnelCall } from '../../api/tunnel.js';
import { ownerOf } from '../../core/apps/process-guids.js';
import { runs } from '../../core/apps/records.js';
import { cells } from '../../core/cells/cells.js';
import { accept, answering, type Decision, refuse } from '../../core/decision.js';
import type { State } from '../../core/state/state.js';
import { every } from '../../platform/clock.js';
import { messageOf } from '../../platform/errors.js';
import { MAX_TUNNEL_MESSAGE_BYTES, splice, Tunnel } from '../../platform/link/tunnel.js';
import { HttpError, valueOf } from '../http/http-error.js';
import type { Identity, UpgradeRoute } from '../http/route.js';
import { permit } from '../identity/permit.js';
import type { ServerParts } from '../parts.js';
import { recordAction } from '../timeline/record.js';
import { CALL_WAIT_MS, choose, PING_MS } from './route.js';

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
    socket
      .on('error', () => {})
      .once(
        'close',
        every(this.parts.clock, PING_MS, () => socket.ping()),
      );
    // Made in the listener, since the next message may follow within the same turn.
    let tunnel: Tunnel | undefined;
    socket.once('message', () => (tunnel = new Tunnel(socket, 'the caller has gone')));
    try {
      const [text] = (await once(socket, 'message', { signal: AbortSignal.timeout(CALL_WAIT_MS) })) as [Buffer];
      const parsed = tunnelCall.safeParse(JSON.parse(text.toString()));
      if (!parsed.success)
        throw new Error(parsed.error.issues.map((i) => `${i.path.join('.')}: ${i.message}`).join('; '));
      const { id, cellId } = await this.#admit(parsed.data, identity);
      const stream = this.parts.cells.openStream(cellId, { ...parsed.data, id });
      if (!stream) throw new Error(`its cell, ${cellId}, has no link to the server`);
      splice(tunnel!, stream);
    } catch (error) {
      if (tunnel) tunnel.destroy(new Error(error instanceof HttpError ? error.messageFor(identity) : messageOf(error)));
      else socket.terminate();
    }
  }

  async #admit(call: TunnelCall, identity: Identity): Promise<Container> {
    const { engine } = this.parts;
    if (call.kind === 'attach') {
      await permit(engine, identity, [{ kind: 'run', name: call.run }]);
      return valueOf(await engine.read((state) => containerOfRun(state, call.run, identity)));
    }
    await permit(engine, identity, [appOfName(call.name)]);
    const { id, cellId, processGuid, index } = valueOf(await engine.read((state) => choose(state, call, identity)));
    await permit(engine, identity, [{ kind: 'inside', name: processGuid }]);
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
  const sockets = new WebSocketServer({ noServer: true, clientTracking: false, maxPayload: MAX_TUNNEL_MESSAGE_BYTES });
  const tunnels = new Tunnels(parts);
  return {
    path: TUNNEL_PATH,
    roles: [],
    scope: 'filtered',
    upgrade(request, socket, head, identity) {
      parts.engine.assertServing();
      sockets.handleUpgrade(request, socket, head, (webSocket) => void tunnels.serve(webSocket, identity));
    },
  };
}
