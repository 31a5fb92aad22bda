// How the members of the fixtures' cluster are started, by the script that makes them and by the tests that open them.
import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { script } from '../../plugin/support.js';

/** The fixtures hold port numbers, and no other test listens on these addresses. */
export const [CELL_ADDRESS, ROUTER_ADDRESS] = ['127.83.0.1', '127.83.0.2'];
/** The longest that there is. TLS checks certificates by the machine's own clock. */
export const LIFETIME = '3650d';

export async function startServer(box, ...flags) {
  const [plugins, dataDir] = [join(box.folder, 'hosted'), join(box.folder, 'server')];
  mkdirSync(plugins, { recursive: true });
  for (const name of ['terraform-provider-vault_v1.2.0', 'terraform-provisioner-vault'])
    script(join(plugins, name), `exec '${process.execPath}' '${join(import.meta.dirname, 'provider.js')}'`);
  const own = ['--data-dir', dataDir, '--plugin-dir', plugins, '--certificate-lifetime', LIFETIME];
  const server = await box.daemon(['server', '--listen', '127.0.0.1:0', ...own, ...flags]);
  Object.assign(box.env, { SKEP_SERVER: server.url, SKEP_CREDENTIALS: join(dataDir, 'admin.json') });
  return server;
}

export function startCell(box, id, labels, ...flags) {
  const own = ['--id', id, '--data-dir', join(box.folder, id), '--address', CELL_ADDRESS, '--stack', 'host=host'];
  return box.daemon(['cell', ...own, ...labels.flatMap((label) => ['--label', `${label}=yes`]), ...flags]);
}

export function startRouter(box, ...flags) {
  const addresses = ['--listen', `${ROUTER_ADDRESS}:0`, '--internal-address', ROUTER_ADDRESS];
  return box.daemon(['router', '--data-dir', join(box.folder, 'router'), ...addresses, ...flags]);
}

/** A line of shell that waits while the gate is shut. It names no folder, so it works wherever the cell's is put. */
export const passGate = (name) => `while [ -e "$HOME/../../../gates/${name}" ]; do sleep 0.2; done`;

export const shutGate = (box, name) => writeFileSync(join(box.scratch('gates'), name), '');
export const openGate = (box, name) => rmSync(join(box.folder, 'gates', name));

/** A service whose instance number N is healthy once it has passed the gate NAME-N. */
export function gatedService(name, version, fields) {
  return {
    command: `${passGate(`${name}-$INSTANCE_INDEX`)}; touch "$HOME/ready"; exec sleep 3600`,
    health: { command: 'test -e "$HOME/ready"', interval: '1s', failures: 1, start_timeout: '0', timeout: '1m' },
    env: { VERSION: version },
    ...fields,
  };
}
