// A release: the command with a Node of its own, as a folder or an archive.
import { createHash } from 'node:crypto';
import {
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  rmSync,
  statSync,
  writeFileSync,
} from 'node:fs';
import { createRequire } from 'node:module';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { create, list } from 'tar';
import * as z from 'zod';
import { causeOf } from '../platform/errors.js';

/** The command is bundled into dist/cli. */
const ROOT = join(import.meta.dirname, '../..');
const SQLITE = '@photostructure/sqlite';
/** By the `e_machine` of an ELF file. */
const ARCHITECTURES: Record<number, string> = { 62: 'x64', 183: 'arm64' };

const LAUNCHER = `#!/bin/sh
bin="$(dirname "$(readlink -f "$0")")"
exec "$bin/node" "$bin/../dist/cli/skep.js" "$@"
`;

/** What a release's package.json says of it. The id is the version and a digest of the files. */
const described = z.object({ release: z.object({ id: z.string().regex(/^\w[\w.+-]*$/), architecture: z.string() }) });
export type Release = z.infer<typeof described>['release'];

const releaseIn = (packageJson: string): Release | undefined =>
  described.safeParse(JSON.parse(packageJson)).data?.release;

/** `undefined` if this skep runs from a clone or from npm. */
export function ownRelease(): Release | undefined {
  return releaseIn(readFileSync(join(ROOT, 'package.json'), 'utf8'));
}

function filesUnder(folder: string, path: string): string[] {
  if (!statSync(join(folder, path)).isDirectory()) return [path];
  return readdirSync(join(folder, path)).flatMap((name) => filesUnder(folder, join(path, name)));
}

function architectureOf(node: string, program: Buffer): string {
  const architecture = program.toString('latin1', 0, 4) === '\x7fELF' && ARCHITECTURES[program.readUInt16LE(18)];
  if (!architecture) throw new Error(`${node} is not a Node for Linux on x64 or arm64`);
  return architecture;
}

/** The file that must go with a copy of that Node, if it came with one. */
export function licenceOfNode(node: string): string | undefined {
  const places = ['LICENSE-NODE', 'share/doc/nodejs/LICENSE', 'share/doc/nodejs/copyright', 'LICENSE'];
  return places.map((at) => join(node, '../..', at)).find((path) => existsSync(path));
}

function gather(node: string): { files: Map<string, Buffer>; architecture: string } {
  const files = new Map<string, Buffer>([
    ['bin/skep', Buffer.from(LAUNCHER)],
    ['bin/node', readFileSync(node)],
  ]);
  const architecture = architectureOf(node, files.get('bin/node')!);
  const add = (from: string, to: string, paths: string[]): void => {
    for (const path of paths.flatMap((top) => filesUnder(from, top)).sort()) {
      if (!/\.(map|[cm]?ts|musl\.node)$/.test(path)) files.set(join(to, path), readFileSync(join(from, path)));
    }
  };
  add(ROOT, '', ['dist/cli', 'LICENSE']);
  // The one package that cannot be bundled, and its loader.
  const sqlite = createRequire(import.meta.url).resolve(`${SQLITE}/package.json`);
  add(dirname(sqlite), `node_modules/${SQLITE}`, [
    'package.json',
    'LICENSE',
    'dist',
    // Both, so that a release can make one for the other processor.
    ...Object.values(ARCHITECTURES).map((name) => `prebuilds/linux-${name}`),
  ]);
  const loader = dirname(createRequire(sqlite).resolve('node-gyp-build'));
  add(loader, 'node_modules/node-gyp-build', ['package.json', 'LICENSE', 'index.js', 'node-gyp-build.js']);
  const licence = licenceOfNode(node);
  if (licence) files.set('LICENSE-NODE', readFileSync(licence));
  return { files, architecture };
}

/** Writes this skep into a folder. The same files give the same id, whoever writes them. */
export function writeRelease(folder: string, node = process.execPath): Release & { version: string } {
  const { files, architecture } = gather(node);
  const digest = createHash('sha256');
  for (const [path, content] of files) {
    // V8's bytecode differs from one build of the same source to the next.
    if (!path.endsWith('.cache')) digest.update(`${path} ${content.length}\n`).update(content);
  }
  const { name, version, type, imports } = JSON.parse(readFileSync(join(ROOT, 'package.json'), 'utf8')) as {
    [key: string]: unknown;
    version: string;
  };
  const release = { id: `${version}-${digest.digest('hex').slice(0, 10)}`, architecture };
  const manifest = Buffer.from(`${JSON.stringify({ name, version, type, imports, release }, null, 2)}\n`);

  // Daemons and apps run it under other users.
  const mask = process.umask(0o022);
  try {
    for (const [path, content] of files.set('package.json', manifest)) {
      mkdirSync(dirname(join(folder, path)), { recursive: true });
      writeFileSync(join(folder, path), content, { mode: path.startsWith('bin/') ? 0o755 : 0o644 });
    }
  } finally {
    process.umask(mask);
  }
  return { ...release, version };
}

/** Packs this skep into an archive in that folder, and resolves to its path. */
export async function packRelease(folder: string, node: string): Promise<string> {
  const work = mkdtempSync(join(tmpdir(), 'skep-release-'));
  try {
    const { version, architecture } = writeRelease(work, node);
    const name = `skep-${version}-linux-${architecture}`;
    const file = join(folder, `${name}.tar.gz`);
    mkdirSync(folder, { recursive: true });
    const others = readdirSync(work).filter((entry) => entry !== 'package.json');
    await create({ file, cwd: work, prefix: name, gzip: { level: 3 }, portable: true }, ['package.json', ...others]);
    return file;
  } finally {
    rmSync(work, { recursive: true, force: true });
  }
}

/** Reads the archive to its end, so one that is cut short is refused before it is sent anywhere. */
export async function releaseOfArchive(file: string): Promise<Release> {
  let manifest = '';
  try {
    await list({
      file,
      strict: true,
      filter: (path) => /^[^/]+\/package\.json$/.test(path),
      onReadEntry: (entry) => entry.on('data', (data: Buffer) => (manifest += data.toString())),
    });
    const release = manifest && releaseIn(manifest);
    if (release) return release;
  } catch (cause) {
    throw new Error(`cannot read the archive ${file}: ${causeOf(cause)}`, { cause });
  }
  throw new Error(`${file} is not an archive from \`npm run release\``);
}
