// What exec, cp, forward and run -i have in common.
import type * as z from 'zod';
import type { Duplex } from 'node:stream';
import type { WebSocket } from 'ws';
import type { ExecCall } from '../../api/exec.js';
import { appOfName } from '../../api/scope.js';
import { apps } from '../../core/apps/records.js';
import { isMissing } from '../../core/cells/cells.js';
import { isCutOff } from '../../core/cells/cut-off.js';
import { accept, answering, type Decision, refuse } from '../../core/decision.js';
import { repOf } from '../../core/reps/reps.js';
import type { State } from '../../core/state/state.js';
import { type Clock, every } from '../../platform/clock.js';
import { messageOf } from '../../platform/errors.js';
import type { Engine } from '../engine/engine.js';
import { HttpError, valueOf } from '../http/http-error.js';
import type { Identity } from '../http/route.js';
import { permit } from '../identity/permit.js';
import type { ServerParts } from '../parts.js';
import { lrpsOfApp, type Placed, placedInstances, rawLrp } from '../usage/instances.js';

export const CALL_WAIT_MS = 10_000;
const PING_MS = 10_000;

/** Only a write shows that a silent caller has gone. */
export function pingWhileOpen(socket: WebSocket, clock: Clock): void {
  const stopPings = every(clock, PING_MS, () => socket.ping());
  socket.once('close', stopPings);
}

/** The socket's first message. */
export function parseCall<Call>(schema: z.ZodType<Call>, text: string): Call {
  const { data, error } = schema.safeParse(JSON.parse(text));
  if (error) throw new Error(error.issues.map(({ path, message }) => `${path.join('.')}: ${message}`).join('; '));
  return data;
}

export function messageFor(identity: Identity, error: unknown): string {
  return error instanceof HttpError ? error.messageFor(identity) : messageOf(error);
}

/** Why the server cannot enter what is on this cell. */
function obstacleAt(state: State, cellId: string): string | undefined {
  if (repOf(state, cellId))
    return "is one of Diego's: exec, cp and forward work only on skep's cells. Use `cf ssh` there";
  return isCutOff(state, cellId) || isMissing(state, cellId) ? 'has no link to the server' : undefined;
}

/** A running instance before a starting one, then one of the live revision, then the lowest index. */
function choose(state: State, { name, index }: Pick<ExecCall, 'name' | 'index'>, { role }: Identity): Decision<Placed> {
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

/** The instance that a call names. Throws unless the caller may enter it. */
export async function instanceToEnter(
  engine: Engine,
  call: Pick<ExecCall, 'name' | 'index'>,
  identity: Identity,
): Promise<Placed> {
  await permit(engine, identity, [appOfName(call.name)]);
  const chosen = valueOf(await engine.read((state) => choose(state, call, identity)));
  await permit(engine, identity, [{ kind: 'inside', name: chosen.processGuid }]);
  return chosen;
}

export function openCellStream({ cells }: ServerParts, cellId: string, request: object): Duplex {
  const stream = cells.openStream(cellId, request);
  if (!stream) throw new Error(`its cell, ${cellId}, has no link to the server`);
  return stream;
}
