import { once } from 'node:events';
import { type AddressInfo, createServer, type Server, type Socket } from 'node:net';
import { finished } from 'node:stream/promises';
import type { Target } from '../../client/target.js';
import { causeOf, codeOf, messageOf } from '../../platform/errors.js';
import { splice } from '../../platform/link/tunnel.js';
import { parseInstance } from '../exec/exec.js';
import { note, print, printable } from '../output/style.js';
import { UsageError } from '../usage-error.js';
import { openTunnel } from './open.js';

const LOOPBACK = '127.0.0.1';

function parsePorts(text: string): { local?: number; port: number } {
  const [, local, port] = /^(?:(\d{1,5}):)?(\d{1,5})$/.exec(text) ?? [];
  if (!(Number(port) >= 1 && Number(port) <= 65_535) || Number(local) > 65_535)
    throw new UsageError(`write the port as PORT or LOCAL:PORT, such as 5432 or 15432:5432, not "${text}"`);
  return { local: local === undefined ? undefined : Number(local), port: Number(port) };
}

async function listen(server: Server, local: number): Promise<number> {
  try {
    await once(server.listen(local, LOOPBACK), 'listening');
    return (server.address() as AddressInfo).port;
  } catch (cause) {
    // Another port by itself would leave a client that expects this one talking to whatever holds it.
    const why = codeOf(cause) === 'EADDRINUSE' ? 'it is in use' : causeOf(cause);
    throw new Error(`cannot listen on ${LOOPBACK}:${local}: ${why}. Name another with LOCAL:PORT, or 0:PORT for any.`, {
      cause,
    });
  }
}

/** Runs until it is interrupted. Each connection finds the instance afresh, so a deploy does not end it. */
export async function forward(target: Target, instance: string, ports: string): Promise<void> {
  const { local, port } = parsePorts(ports);
  const call = { kind: 'forward', ...parseInstance(instance), port } as const;
  await finished((await openTunnel(target, { ...call, probe: true })).resume().end()).catch((cause: unknown) => {
    throw new Error(printable(messageOf(cause)), { cause });
  });

  async function carry(socket: Socket): Promise<void> {
    try {
      const tunnel = await openTunnel(target, call);
      // A reset tells the client that it did not get everything, which a plain close would hide.
      tunnel.once('error', (error) => {
        if (socket.destroyed) return;
        note(`a connection failed: ${printable(error.message)}`);
        socket.resetAndDestroy();
      });
      splice(socket, tunnel);
    } catch (error) {
      note(`a connection failed: ${printable(messageOf(error))}`);
      socket.destroy();
    }
  }
  const server = createServer(
    { allowHalfOpen: true, noDelay: true },
    (socket) => void carry(socket.on('error', () => {})),
  );
  print(
    `Forwarding ${LOOPBACK}:${await listen(server, local ?? port)} to port ${port} of ${instance}. Ctrl-C ends it.`,
  );
  await once(server, 'close');
}
