// The Node that goes into a release or a built provider. Where the running one cannot, Node's own build takes its place.
import { createHash } from 'node:crypto';
import { existsSync, mkdirSync, mkdtempSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { extract } from 'tar';
import { EnvHttpProxyAgent, fetch } from 'undici';
import { causeOf } from '../platform/errors.js';
import type { Say } from './system.js';

const MOST_BYTES = 256 * 2 ** 20;

export interface NodeWanted {
  /** By default Linux. */
  readonly system?: string;
  readonly architecture: string;
  /** Advice for a failed download. It completes "Set SKEP_NODE_MIRROR to a mirror of Node, or …". */
  readonly otherwise: string;
  /** Where downloads are kept. */
  readonly cacheFolder: string;
  readonly say: Say;
}

export function downloadOf(
  version: string,
  architecture: string,
  mirror?: string,
  system = 'linux',
): { folder: string; name: string } {
  const base = mirror?.replace(/\/+$/, '') || 'https://nodejs.org/dist';
  return { folder: `${base}/v${version}`, name: `node-v${version}-${system}-${architecture}` };
}

/** A distribution's build needs libraries that another machine lacks, and Alpine's needs musl. */
function isOwnNodeFit(system: string, architecture: string): boolean {
  if (process.platform !== system || process.arch !== architecture) return false;
  const isShared = Object.entries(process.config.variables).some(
    ([name, value]) => name.startsWith('node_shared') && String(value) === 'true',
  );
  return !isShared && !existsSync('/etc/alpine-release');
}

async function get(url: string, otherwise: string): Promise<Buffer> {
  const dispatcher = new EnvHttpProxyAgent({ maxResponseSize: MOST_BYTES });
  try {
    const response = await fetch(url, { dispatcher });
    if (!response.ok) throw new Error(`the answer is ${response.status}`);
    return Buffer.from(await response.arrayBuffer());
  } catch (cause) {
    const advice = `Set SKEP_NODE_MIRROR to a mirror of Node, or ${otherwise}.`;
    throw new Error(`cannot download ${url}: ${causeOf((cause as Error).cause ?? cause)}. ${advice}`, { cause });
  } finally {
    await dispatcher.destroy();
  }
}

/** Resolves to the path of a Node of this version that needs only the system's own libraries. */
export async function portableNode(wanted: NodeWanted): Promise<string> {
  const { system = 'linux', architecture, cacheFolder, otherwise, say } = wanted;
  if (isOwnNodeFit(system, architecture)) return process.execPath;
  const { folder, name } = downloadOf(process.versions.node, architecture, process.env.SKEP_NODE_MIRROR, system);
  const program = join(cacheFolder, name, 'bin/node');
  if (existsSync(program)) return program;

  const url = `${folder}/${name}.tar.gz`;
  say(`Downloading ${url}`);
  const sums = (await get(`${folder}/SHASUMS256.txt`, otherwise)).toString();
  const archive = await get(url, otherwise);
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
