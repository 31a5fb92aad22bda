import { readdirSync } from 'node:fs';
import { join } from 'node:path';

/** Runs a command, and throws unless it succeeds. Resolves to all that it printed. */
export async function must(box, ...args) {
  const { code, stdout, stderr } = await box.skep(args);
  if (code !== 0) throw new Error(`skep ${args.join(' ')}: ${stdout}${stderr}`);
  return stdout + stderr;
}

export const jsonOf = async (box, ...args) => JSON.parse((await box.skep([...args, '--json'])).stdout);

/** Where a cell of the sandbox keeps a volume such as `shop-db-data`. */
export function dataOf(box, cell, volume) {
  const folder = join(box.folder, cell, 'volumes');
  const name = readdirSync(folder).find((entry) => entry.startsWith(`${volume}.`));
  return join(folder, name, 'data');
}

export async function useRepository(box, location, password, env = {}) {
  for (const [name, value] of Object.entries(env)) await must(box, 'settings', 'set', `backup.env.${name}`, value);
  await must(box, 'settings', 'set', 'backup.password', password);
  return must(box, 'settings', 'set', 'backup.repository', location);
}

/** A server with TLS, which the sandbox's commands then talk to. These two use only commands, so benchmarks can too. */
export function startServer(box, name, ...flags) {
  box.env.SKEP_CREDENTIALS = join(box.folder, name, 'admin.json');
  return box.daemon(['server', '--listen', '127.0.0.1:0', '--data-dir', join(box.folder, name), ...flags]);
}

export async function joinCell(box, server, id, ...flags) {
  const { token } = await jsonOf(box, 'token', 'create');
  const own = ['--id', id, '--data-dir', join(box.folder, id), '--stack', 'host=host', ...flags];
  return box.daemon(['cell', '--server', server.url, '--join-token', token, ...own]);
}
