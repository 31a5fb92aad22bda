import { DEFAULT_NETWORK_PORT } from '../../api/network/layout.js';
import { type Role, SERVER_PORT } from '../../machine/layout.js';
import { print } from '../output/style.js';

/** Of several machines, `server` names the one that has the server. */
export function printPorts(roles: readonly Role[], server?: string): void {
  print("\nThese ports, TCP unless marked, must be open, in the machine's firewall and in its provider's:");
  if (roles.includes('router')) print('  80, 443      to everyone');
  const where = server ? ` (only on ${server})` : '';
  if (roles.includes('server')) print(`  ${SERVER_PORT}         to you, and to the cluster's other machines${where}`);
  if (roles.some((role) => role !== 'server')) print("  10000-65535  to the cluster's other machines");
  if (roles.includes('cell')) print(`  ${DEFAULT_NETWORK_PORT} UDP     to the cluster's other machines`);
}
