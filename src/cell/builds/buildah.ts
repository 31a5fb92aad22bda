// The machine's buildah. It runs only in a container, which gets the program and its libraries and nothing else.
import { execFile } from 'node:child_process';
import { existsSync, realpathSync } from 'node:fs';
import { resolve } from 'node:path';
import { promisify } from 'node:util';
import { findProgram, searchPath } from '../programs.js';
import type { Bind } from '../runtime/oci/runc-config.js';

/** The oldest release that skep has been tried with, and the first that reads here-documents. */
export const OLDEST_BUILDAH = '1.28';
export const BUILDAH_FOR_HERE_DOCUMENTS = '1.33';
export const NEWER_BUILDAH = 'move to Debian 13 or Ubuntu 24.04, or give the cell a newer program with --buildah';

/** For `ADD https://…`. Debian's and Alpine's, then Fedora's. */
const CA_BUNDLES = ['/etc/ssl/certs/ca-certificates.crt', '/etc/pki/tls/certs/ca-bundle.crt'];

export function findBuildah(chosen = 'buildah'): string | undefined {
  return findProgram(chosen, chosen.includes('/') ? '.' : searchPath(), process.cwd());
}

async function outputOf(program: string, args: string[]): Promise<string> {
  return (await promisify(execFile)(program, args, { env: { PATH: searchPath() }, timeout: 30_000 })).stdout;
}

export async function versionOfBuildah(program: string): Promise<string> {
  return /\d+\.\d+\S*/.exec(await outputOf(program, ['--version']))?.[0] ?? 'unknown';
}

export function isOlder(version: string, than: string): boolean {
  return version.localeCompare(than, 'en', { numeric: true }) < 0;
}

export interface Buildah {
  /** The same inside the container, since it may find its libraries from there. */
  path: string;
  version: string;
  binds: Bind[];
}

export async function inspectBuildah(program: string): Promise<Buildah> {
  const path = realpathSync(program);
  // It fails for a static program, which needs no library.
  const [version, linked] = await Promise.all([versionOfBuildah(path), outputOf('ldd', [path]).catch(() => '')]);
  const libraries = [...linked.matchAll(/(?:=> |^\s*)(\/.*) \(0x/gm)].map(([, file]) => resolve(file!));
  const binds = [...new Set([path, ...libraries])].map((to) => ({ from: realpathSync(to), to }));
  const bundle = CA_BUNDLES.find((file) => existsSync(file));
  return { path, version, binds: bundle ? [...binds, { from: realpathSync(bundle), to: CA_BUNDLES[0]! }] : binds };
}
