import { createHash, randomUUID } from 'node:crypto';
import { createWriteStream, existsSync, mkdirSync, readdirSync, renameSync } from 'node:fs';
import { open, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { pipeline } from 'node:stream/promises';

const DRAFT = 'draft-';

export interface Blob {
  /** `sha256:` and the hex. */
  digest: string;
  size: number;
}

/** Files named by their SHA-256. One that is there is whole, even after a power cut. */
export class BlobFolder {
  readonly #drafts = new Set<string>();

  constructor(private readonly folder: string) {}

  pathOf(digest: string): string {
    if (!/^sha256:[0-9a-f]{64}$/.test(digest)) throw new Error(`${digest} is not a SHA-256 digest`);
    return join(this.folder, digest.slice('sha256:'.length));
  }

  has(digest: string): boolean {
    return existsSync(this.pathOf(digest));
  }

  /** Nothing else runs between the file's appearing and the caller's going on, so no sweep can come between. */
  async put(chunks: AsyncIterable<Buffer> | Iterable<Buffer>, expected?: string, signal?: AbortSignal): Promise<Blob> {
    const draft = this.#newDraft();
    const hash = createHash('sha256');
    let size = 0;
    async function* measured(): AsyncGenerator<Buffer> {
      for await (const chunk of chunks) {
        size += chunk.length;
        hash.update(chunk);
        yield chunk;
      }
    }
    try {
      mkdirSync(this.folder, { recursive: true, mode: 0o700 });
      await pipeline(measured, createWriteStream(draft, { mode: 0o644 }), { signal });
      const digest = `sha256:${hash.digest('hex')}`;
      if (expected !== undefined && digest !== expected) throw new Error(`${expected} arrived as ${digest}`);
      const file = await open(draft, 'r');
      await file.sync().finally(() => file.close());
      renameSync(draft, this.pathOf(digest));
      return { digest, size };
    } catch (error) {
      await rm(draft, { force: true });
      throw error;
    } finally {
      this.#drafts.delete(draft);
    }
  }

  /** Removes every other file, and what a crash left. They are out of reach at once, and their space follows. */
  async keepOnly(digests: Iterable<string>): Promise<void> {
    const kept = new Set([...digests].map((digest) => this.pathOf(digest)));
    const paths = existsSync(this.folder) ? readdirSync(this.folder).map((name) => join(this.folder, name)) : [];
    const trash = paths.flatMap((path) => {
      if (kept.has(path) || this.#drafts.has(path)) return [];
      const draft = this.#newDraft();
      renameSync(path, draft);
      return draft;
    });
    for (const path of trash) await rm(path, { force: true }).finally(() => this.#drafts.delete(path));
  }

  #newDraft(): string {
    const path = join(this.folder, DRAFT + randomUUID());
    this.#drafts.add(path);
    return path;
  }
}
