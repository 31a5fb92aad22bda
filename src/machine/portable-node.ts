// The Node that goes into a release. A Mac's, or one for another processor, cannot: Node's own build takes its place.
import { createHash } from 'node:crypto';
import { existsSync, mkdirSync, mkdtempSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { extract } from 'tar';
import { EnvHttpProxyAgent, fetch } from 'undici';
import { causeOf } from '../platform/errors.js';
import type { Say } from './system.js';

const MOST_BYTES = 256 * 2 ** 20;

export interface NodeWanted {
  readonly architecture: string;
  /** Where downloads are kept. */
  readonly cacheFolder: string;
  readonly say: Say;
}

export function downloadOf(version: string, architecture: string, mirror?: string): { folder: string; name: string } {
  const base = mirror?.replace(/\/+$/, '') || 'https://nodejs.org/dist';
  return { folder: `${base}/v${version}`, name: `node-v${version}-linux-${architecture}` };
}

/** A distribution's build needs libraries that another machine lacks, and Alpine's needs musl. */
function isOwnNodeFit(architecture: string): boolean {
  if (process.platform !== 'linux' || process.arch !== architecture) return false;
  const isShared = Object.entries(process.config.variables).some(
    ([name, value]) => name.startsWith('node_shared') && String(value) === 'true',
  );
  return !isShared && !existsSync('/etc/alpine-release');
}

async function get(url: string): Promise<Buffer> {
  const dispatcher = new EnvHttpProxyAgent({ maxResponseSize: MOST_BYTES });
  try {
    const response = await fetch(url, { dispatcher });
    if (!response.ok) throw new Error(`the answer is ${response.status}`);
    return Buffer.from(await response.arrayBuffer());
  } catch (cause) {
    const advice = 'Set SKEP_NODE_MIRROR to a mirror of Node, or give --archive a release that was made on Linux.';
    throw new Error(`cannot download ${url}: ${causeOf((cause as Error).cause ?? cause)}. ${advice}`, { cause });
  } finally {
    await dispatcher.destroy();
  }
}

/** Resolves to the path of a Node of this version that runs on Debian and Ubuntu. */
export async function linuxNode({ architecture, cacheFolder, say }: NodeWanted): Promise<string> {
  if (isOwnNodeFit(architecture)) return process.execPath;
  const { folder, name } = downloadOf(process.versions.node, architecture, process.env.SKEP_NODE_MIRROR);
  const program = join(cacheFolder, name, 'bin/node');
  if (existsSync(program)) return program;

  const url = `${folder}/${name}.tar.gz`;
  say(`Downloading ${url}`);
  const sums = (await get(`${folder}/SHASUMS256.txt`)).toString();
  const archive = await get(url);
  if (!sums.includes(`${createHash('sha256').update(archive).digest('hex')}  ${name}.tar.gz`)) {
    throw new Error(`${url} does not match its checksum in SHASUMS256.txt`);
  }
  mkdirSync(cacheFolder, { recursive: true });
  const draft = mkdtempSync(join(cacheFolder, '.draft-'));
  try {
    const file = join(draft, 'node.tar.gz');
    writeFileSync(file, archive);
    await extract({ file, cwd: draft, strict: true, preserveOwner: false }, [`${name}/bin/node`, `${name}/LICENSE`]);
    if (!existsSync(program)) renameSync(join(draft, name), join(cacheFolder, name));
  } finally {
    rmSync(draft, { recursive: true, force: true });
  }
  return program;
}
