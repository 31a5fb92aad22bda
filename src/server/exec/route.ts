import { once } from 'node:events';
import type { Duplex } from 'node:stream';
import { createWebSocketStream, type WebSocket, WebSocketServer } from 'ws';
import { EXEC_PATH, type ExecCall, execCall, type ExecOutput, type ExecRequest } from '../../api/exec.js';
import { appOfName } from '../../api/scope.js';
import { ownerOf } from '../../core/apps/process-guids.js';
import { apps } from '../../core/apps/records.js';
import { isMissing } from '../../core/cells/cells.js';
import { isCutOff } from '../../core/cells/cut-off.js';
import { accept, answering, type Decision, refuse } from '../../core/decision.js';
import { repOf } from '../../core/reps/reps.js';
import type { State } from '../../core/state/state.js';
import { every } from '../../platform/clock.js';
import { messageOf } from '../../platform/errors.js';
import { HttpError, valueOf } from '../http/http-error.js';
import type { Identity, UpgradeRoute } from '../http/route.js';
import { permit } from '../identity/permit.js';
import type { ServerParts } from '../parts.js';
import { recordAction } from '../timeline/record.js';
import { lrpsOfApp, type Placed, placedInstances, rawLrp } from '../usage/instances.js';

const MAX_MESSAGE_BYTES = 2 ** 20;
export const CALL_WAIT_MS = 10_000;
/** Only a write shows that a silent caller has gone. */
export const PING_MS = 10_000;

/** Why the server cannot enter what is on this cell. */
function obstacleAt(state: State, cellId: string): string | undefined {
  if (repOf(state, cellId))
    return "is one of Diego's: exec, cp and forward work only on skep's cells. Use `cf ssh` there";
  return isCutOff(state, cellId) || isMissing(state, cellId) ? 'has no link to the server' : undefined;
}

/** A running instance before a starting one, then one of the live revision, then the lowest index. */
export function choose(
  state: State,
  { name, index }: Pick<ExecCall, 'name' | 'index'>,
  { role }: Identity,
): Decision<Placed> {
  const [app = '', service] = name.split(/\/(.*)/s);
  const raw = rawLrp(state, name);
  const lrps = raw.ok && role !== 'deployer' && !apps.get(state, app) ? raw : lrpsOfApp(state, app, service);
  if (!lrps.ok) return lrps;
  const services = [...new Set(lrps.value.map((lrp) => lrp.service))];
  if (services.length > 1) return refuse('InvalidRequest', `name one service of ${app}: ${services.join(', ')}`);
  const placed = lrps.value.flatMap((lrp) => [...placedInstances(state, lrp, index)].sort((a, b) => a.index - b.index));
  const chosen = placed.find(({ running }) => running) ?? placed[0];
  const obstacle = chosen && obstacleAt(state, chosen.cellId);
  if (obstacle) return refuse('ResourceConflict', `its cell, ${chosen.cellId}, ${obstacle}`);
  if (chosen) return answering(chosen, accept());
  return refuse('ResourceNotFound', `${name} has no running instance${index === undefined ? '' : ` ${index}`}`);
}

async function openCellStream(parts: ServerParts, text: string, identity: Identity): Promise<Duplex> {
  const parsed = execCall.safeParse(JSON.parse(text));
  if (!parsed.success) throw new Error(parsed.error.issues.map((i) => `${i.path.join('.')}: ${i.message}`).join('; '));
  const { command, terminal, user } = parsed.data;
  await permit(parts.engine, identity, [appOfName(parsed.data.name)]);
  const chosen = valueOf(await parts.engine.read((state) => choose(state, parsed.data, identity)));
  const { id, cellId, processGuid, index } = chosen;
  await permit(parts.engine, identity, [{ kind: 'inside', name: processGuid }]);
  // Arguments may hold secrets.
  const event = { type: 'instance-entered', message: `ran ${command[0]} with exec`, processGuid, index, cellId };
  await recordAction(parts.engine, identity, { ...event, ...ownerOf(processGuid) });
  const stream = parts.cells.openStream(cellId, { kind: 'exec', id, command, terminal, user } satisfies ExecRequest);
  if (!stream) throw new Error(`its cell, ${cellId}, has no link to the server`);
  parts.logger.info({ by: identity.name, processGuid, index, cellId, program: command[0] }, 'exec');
  return stream;
}

async function relay(parts: ServerParts, socket: WebSocket, identity: Identity): Promise<void> {
  const client = createWebSocketStream(socket, { readableObjectMode: true }).on('error', () => {});
  const stopPings = every(parts.clock, PING_MS, () => socket.ping());
  socket.once('close', stopPings);
  const fail = (error: unknown): void => {
    if (!client.writable) return;
    const message = error instanceof HttpError ? error.messageFor(identity) : messageOf(error);
    // The newline ends a line that the cell broke off.
    client.resume().end(`\n${JSON.stringify({ kind: 'error', message } satisfies ExecOutput)}\n`);
  };
  try {
    await once(client, 'readable', { signal: AbortSignal.timeout(CALL_WAIT_MS) });
    const cell = await openCellStream(parts, String(client.read()), identity);
    if (socket.readyState !== socket.OPEN) return void cell.destroy();
    socket.once('close', () => cell.destroy());
    client.pipe(cell.on('error', fail)).pipe(client);
  } catch (error) {
    fail(error);
  }
}

export function execRoute(parts: ServerParts): UpgradeRoute {
  const sockets = new WebSocketServer({ noServer: true, clientTracking: false, maxPayload: MAX_MESSAGE_BYTES });
  return {
    path: EXEC_PATH,
    roles: [],
    scope: 'filtered',
    upgrade(request, socket, head, identity) {
      parts.engine.assertServing();
      sockets.handleUpgrade(request, socket, head, (webSocket) => void relay(parts, webSocket, identity));
    },
  };
}
