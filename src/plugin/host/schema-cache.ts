// A large provider takes seconds to describe itself, so its answer is kept, under the checksum of its program.
import { createHash, randomUUID } from 'node:crypto';
import { createReadStream } from 'node:fs';
import { mkdir, readdir, readFile, rename, rm, stat, writeFile } from 'node:fs/promises';
import { join } from 'node:path';

const MAX_FILES = 64;
const DIGEST_BYTES = 32;

export interface SchemaCache {
  get(protocol: number): Promise<Buffer | undefined>;
  set(protocol: number, schema: Uint8Array): Promise<void>;
}

const digestOf = (content: Uint8Array | string): Buffer => createHash('sha256').update(content).digest();

/** Each file begins with the digest of the rest, so that a damaged one counts as absent. */
async function load(path: string): Promise<Buffer | undefined> {
  const bytes = await readFile(path).catch(() => undefined);
  const content = bytes?.subarray(DIGEST_BYTES);
  return content && digestOf(content).equals(bytes!.subarray(0, DIGEST_BYTES)) ? content : undefined;
}

async function dropOldest(folder: string): Promise<void> {
  const paths = (await readdir(folder)).filter((name) => name.startsWith('v1-')).map((name) => join(folder, name));
  const files = await Promise.all(paths.map(async (path) => ({ path, ...(await stat(path)) })));
  const oldest = files.sort((one, other) => other.mtimeMs - one.mtimeMs).slice(MAX_FILES);
  await Promise.all(oldest.map(({ path }) => rm(path, { force: true })));
}

/** A cache that cannot be written only costs time. */
async function store(folder: string, name: string, content: Uint8Array): Promise<void> {
  const draft = join(folder, `${name}.${randomUUID()}`);
  try {
    await mkdir(folder, { recursive: true, mode: 0o700 });
    await writeFile(draft, [digestOf(content), content]);
    await rename(draft, join(folder, name));
    await dropOldest(folder);
  } catch {
    await rm(draft, { force: true }).catch(() => {});
  }
}

/** Differs once the file has been written to or replaced. */
async function stampOf(program: string): Promise<string> {
  const { dev, ino, size, mtimeNs, ctimeNs } = await stat(program, { bigint: true });
  return digestOf([dev, ino, size, mtimeNs, ctimeNs].join()).toString('hex');
}

/** Undefined for a script, whose checksum says nothing about what it runs. */
async function checksumOf(program: string, folder: string): Promise<string | undefined> {
  const stamp = await stampOf(program);
  const known = await load(join(folder, `v1-checksum-${stamp}`));
  if (known) return known.toString('hex');
  const hash = createHash('sha256');
  let isFirst = true;
  for await (const chunk of createReadStream(program, { highWaterMark: 1 << 20 }) as AsyncIterable<Buffer>) {
    if (isFirst && chunk.toString('latin1', 0, 2) === '#!') return undefined;
    isFirst = false;
    hash.update(chunk);
  }
  if (stamp !== (await stampOf(program))) return undefined;
  const checksum = hash.digest();
  await store(folder, `v1-checksum-${stamp}`, checksum);
  return checksum.toString('hex');
}

/** Begins to read the program at once, so that this goes on while it starts. */
export function schemaCache(folder: string, program: string): SchemaCache {
  const checksum = checksumOf(program, folder).catch(() => undefined);
  const nameOf = async (protocol: number): Promise<string | undefined> =>
    (await checksum) && `v1-schema-${await checksum}-${protocol}`;
  return {
    async get(protocol) {
      const name = await nameOf(protocol);
      return name ? load(join(folder, name)) : undefined;
    },
    async set(protocol, schema) {
      const name = await nameOf(protocol);
      if (name) await store(folder, name, schema);
    },
  };
}
