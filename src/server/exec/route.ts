import { once } from 'node:events';
import type { Duplex } from 'node:stream';
import { createWebSocketStream, type WebSocket } from 'ws';
import { EXEC_PATH, execCall, type ExecOutput, type ExecRequest } from '../../api/exec.js';
import { ownerOf } from '../../core/apps/process-guids.js';
import type { Identity, UpgradeRoute } from '../http/route.js';
import { webSocketRoute } from '../http/web-socket-route.js';
import type { ServerParts } from '../parts.js';
import { recordAction } from '../timeline/record.js';
import { CALL_WAIT_MS, instanceToEnter, messageFor, openCellStream, parseCall, pingWhileOpen } from './calls.js';

const MAX_MESSAGE_BYTES = 2 ** 20;

async function startCommand(parts: ServerParts, text: string, identity: Identity): Promise<Duplex> {
  const call = parseCall(execCall, text);
  const { command, terminal, user } = call;
  const { id, cellId, processGuid, index } = await instanceToEnter(parts.engine, call, identity);
  // Arguments may hold secrets.
  const event = { type: 'instance-entered', message: `ran ${command[0]} with exec`, processGuid, index, cellId };
  await recordAction(parts.engine, identity, { ...event, ...ownerOf(processGuid) });
  const stream = openCellStream(parts, cellId, { kind: 'exec', id, command, terminal, user } satisfies ExecRequest);
  parts.logger.info({ by: identity.name, processGuid, index, cellId, program: command[0] }, 'exec');
  return stream;
}

async function relay(parts: ServerParts, socket: WebSocket, identity: Identity): Promise<void> {
  const client = createWebSocketStream(socket, { readableObjectMode: true }).on('error', () => {});
  pingWhileOpen(socket, parts.clock);
  const fail = (error: unknown): void => {
    if (!client.writable) return;
    const message = messageFor(identity, error);
    // The newline ends a line that the cell broke off.
    client.resume().end(`\n${JSON.stringify({ kind: 'error', message } satisfies ExecOutput)}\n`);
  };
  try {
    await once(client, 'readable', { signal: AbortSignal.timeout(CALL_WAIT_MS) });
    const cell = await startCommand(parts, String(client.read()), identity);
    if (socket.readyState !== socket.OPEN) return void cell.destroy();
    socket.once('close', () => cell.destroy());
    client.pipe(cell.on('error', fail)).pipe(client);
  } catch (error) {
    fail(error);
  }
}

export function execRoute(parts: ServerParts): UpgradeRoute {
  const route = { path: EXEC_PATH, roles: [], scope: 'filtered', maxPayload: MAX_MESSAGE_BYTES } as const;
  return webSocketRoute(parts.engine, route, (socket, identity) => relay(parts, socket, identity));
}
