import type { WebSocket } from 'ws';
import { TUNNEL_PATH, type TunnelCall } from '../../api/tunnel.js';
import { ApiError } from '../../client/api-client.js';
import type { Target } from '../../client/target.js';
import { Tunnel } from '../../platform/link/tunnel.js';
import { connect } from '../exec/connect.js';

const COMMANDS = { forward: 'forward', copy: 'cp', attach: 'run -i' };

export async function dialTunnel(target: Target, kind: TunnelCall['kind']): Promise<WebSocket> {
  try {
    return await connect(target, TUNNEL_PATH);
  } catch (cause) {
    if (!(cause instanceof ApiError) || cause.status !== 404) throw cause;
    throw new Error(`the server runs a skep too old for ${COMMANDS[kind]}: upgrade it`, { cause });
  }
}

/** A refusal comes as the tunnel's error. */
export async function openTunnel(target: Target, call: TunnelCall): Promise<Tunnel> {
  const socket = await dialTunnel(target, call.kind);
  socket.send(JSON.stringify(call));
  return new Tunnel(socket, 'lost the connection to the server');
}
