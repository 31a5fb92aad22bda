import * as z from 'zod';

/** Below the ports that the kernel gives to outgoing connections, and that cells hand out first. */
export const PRIVATE_PORTS = { first: 20_000, count: 10_000 };

/** The private ports on which something listens on a machine, in order. No new address gets one of them. */
export const takenPorts = z.array(z.int()).max(PRIVATE_PORTS.count);

export function takenPortsAmong(listeners: readonly { port: number }[]): number[] {
  const { first, count } = PRIVATE_PORTS;
  const ports = listeners.map(({ port }) => port).filter((port) => port >= first && port < first + count);
  return [...new Set(ports)].sort((a, b) => a - b);
}
