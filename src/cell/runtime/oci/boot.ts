// Starts a container's init. Its file systems are mounted in a mount namespace that ends with the container, so the
// machine never sees them and no crash can leave one behind.
import { basename, join, relative } from 'node:path';
import { peek } from '../../../platform/files.js';
import { quote } from '../../../platform/shell-quote.js';
import { needProgram, runScript } from '../../programs.js';
import type { Tools } from './tools.js';
import { STAGE } from './runc-config.js';
import { prepareWritableLayer, type WritableLayer } from './writable-layer.js';

const LOCK_WAIT_S = '60';

export interface Boot extends WritableLayer {
  /** The topmost first. They are named from `layersFolder`, since a mount's options must fit in a page. */
  layers: readonly string[];
  layersFolder: string;
  /** Shell that runs first. */
  before: string;
  /** Shell that runs once the init does, with its pid in `$pid`. */
  afterwards: string;
}

/** The start of a runc command for the container in this folder. Its name there is the folder's. */
export function runcFor(tools: Tools, folder: string, logFile: string): string[] {
  return [tools.runc, '--root', join(folder, 'runc'), '--log', logFile, '--log-format', 'json'];
}

/** What runc gave as the cause of its failure. */
export function faultIn(logFile: string): string | undefined {
  const message = [...peek(logFile).matchAll(/"level":"(?:error|fatal)","msg":("(?:[^"\\]|\\.)*")/g)].at(-1)?.[1];
  return message && (JSON.parse(message) as string);
}

/** Resolves to the pid of the init. */
export async function boot(tools: Tools, options: Boot): Promise<number> {
  const { folder, layers, layersFolder } = options;
  const [log, pidFile] = [join(folder, 'boot.log'), join(folder, 'init.pid')];
  const writable = relative(layersFolder, join(folder, 'rw'));
  const lower = layers.map((layer) => relative(layersFolder, layer)).join(':');
  // Without `volatile`, each unmount would sync the whole file system of the data folder.
  const overlay = `lowerdir=${lower},upperdir=${writable}/upper,workdir=${writable}/work,index=off,volatile`;
  const run = [
    ...runcFor(tools, folder, log),
    'run',
    '--detach',
    '--no-new-keyring',
    '--pid-file',
    pidFile,
    '--bundle',
    folder,
    basename(folder),
  ];
  const script = `set -e; umask 022; cd ${quote(layersFolder)}
    ${options.before}
    ${prepareWritableLayer(tools, options)}
    ${quote(tools.mount)} -n -t overlay -o ${quote(overlay)} overlay ${STAGE}
    ${run.map(quote).join(' ')} </dev/null >/dev/null 2>&1
    read -r pid <${quote(pidFile)} || :
    ${options.afterwards}`;
  const command = [needProgram('flock', 'util-linux'), '-o', folder, tools.unshare, '--mount', '/bin/sh', '-c', script];
  await runScript('exec "$@"', command).catch((cause: unknown) => {
    const fault = faultIn(log);
    throw fault ? new Error(fault, { cause }) : cause;
  });
  return Number(peek(pidFile));
}

/** A boot outlives the cell that began it, and holds a lock on its folder meanwhile. */
export function awaitBoot(folder: string): Promise<void> {
  return runScript('exec "$@"', [needProgram('flock', 'util-linux'), '-w', LOCK_WAIT_S, folder, 'true']);
}
