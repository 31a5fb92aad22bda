// A connection to a port of an instance. Only a socket on which the instance itself listens will do, since a plain
// process shares the machine's ports with everything else there.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { connect } from 'node:net';
import type { Duplex } from 'node:stream';
import type { TunnelRequest } from '../../api/tunnel.js';
import type { Address } from '../../platform/addresses.js';
import { causeOf } from '../../platform/errors.js';
import { splice } from '../../platform/link/tunnel.js';
import type { Running } from '../container/running.js';
import { searchPath } from '../programs.js';
import { BUSYBOX } from '../runtime/oci/runc-config.js';
import type { Sandbox } from '../runtime/runtime.js';

const isAnyAddress = (host: string): boolean => host === '0.0.0.0' || host === '::';

/** `isInside` says that only a process in the container can reach it. */
async function findListener(sandbox: Sandbox, port: number): Promise<Address & { isInside: boolean }> {
  const [listeners, mapped] = [await sandbox.listeners(), sandbox.locate(port)];
  const on = (wanted: number): Address[] => listeners.filter((listener) => listener.port === wanted);
  const own = [...on(mapped.port), ...on(port)];
  const open = own.find(({ host }) => isAnyAddress(host) || host === mapped.host);
  if (open) return { host: mapped.host, port: open.port, isInside: false };
  if (own[0]) return { ...own[0], isInside: sandbox.networkPid !== undefined };
  const declared = new Map(
    sandbox.network.ports.map(({ containerPort }) => [sandbox.locate(containerPort).port, containerPort]),
  );
  const others = [...new Set(listeners.map((listener) => declared.get(listener.port) ?? listener.port))].slice(0, 10);
  throw new Error(
    `the instance does not listen on port ${port}${others.length > 0 ? `, only on ${others.join(', ')}` : ''}`,
  );
}

/** Node cannot make a socket in another network namespace, so the container's own busybox does. */
async function connectInside(
  { sandbox, surroundings }: Running,
  { host, port }: Address,
  stream: Duplex,
): Promise<void> {
  const args = ['nc', host, String(port)];
  const command = await sandbox.prepareCommand({ ...surroundings, path: BUSYBOX, args, terminal: false });
  try {
    const child = spawn('/bin/sh', [command.script], {
      cwd: '/',
      env: { PATH: searchPath() },
      stdio: ['pipe', 'pipe', 'ignore'],
    });
    const gone = (): void => {
      command.signal('SIGKILL');
      for (const pipe of child.stdio) pipe?.destroy();
    };
    if (stream.destroyed) gone();
    stream.once('close', gone).pipe(child.stdin.on('error', () => {}));
    child.stdout.pipe(stream, { end: false });
    const [status] = (await once(child, 'close')) as [number | null];
    if (status !== 0) throw new Error(`the connection to ${host}:${port} in the container failed`);
    stream.off('close', gone).unpipe().resume().end();
  } finally {
    command.dispose();
  }
}

export async function serveForward(
  container: Running,
  request: TunnelRequest<'forward'>,
  stream: Duplex,
): Promise<void> {
  const { isInside, ...address } = await findListener(container.sandbox, request.port);
  if (request.probe) return void stream.resume().end();
  if (isInside) return connectInside(container, address, stream);
  const socket = connect({ ...address, allowHalfOpen: true, noDelay: true, keepAlive: true });
  await once(socket, 'connect').catch((cause: unknown) => {
    throw new Error(`cannot connect to port ${request.port} of the instance: ${causeOf(cause)}`, { cause });
  });
  splice(stream, socket);
}
