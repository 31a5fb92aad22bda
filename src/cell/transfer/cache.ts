import { randomUUID } from 'node:crypto';
import { mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { bootId } from '../machine.js';
import { removeTree } from '../remove-tree.js';
import type { Validators } from './download.js';

const DESCRIPTION_FILE = 'entry.json';

export interface Description {
  key: string;
  /** Unpacked. */
  bytes: number;
  validators: Validators;
}

/** A folder in the cache. It lasts while it is in use, and after that only if it is kept under a key. */
export interface CacheEntry {
  readonly folder: string;
  description?: Description;
  users: number;
}

/** Unpacked downloads by key. Those not in use go, least recently used first, when the whole is too large. */
export class Cache {
  /** Least recently used first. */
  readonly #kept = new Map<string, CacheEntry>();
  readonly #removals = new Set<Promise<void>>();
  readonly #bootId = bootId();

  constructor(
    private readonly folder: string,
    readonly maxBytes: number,
  ) {
    for (const name of readdirSync(folder)) {
      const entry = { folder: join(folder, name), users: 0, description: this.#readDescription(join(folder, name)) };
      if (entry.description && !this.#kept.has(entry.description.key)) this.#kept.set(entry.description.key, entry);
      else this.#remove(entry);
    }
  }

  /** A new, empty entry that is in use. */
  draft(): CacheEntry {
    const folder = join(this.folder, randomUUID());
    mkdirSync(folder);
    return { folder, users: 1 };
  }

  use(key: string): CacheEntry | undefined {
    const entry = this.#kept.get(key);
    if (!entry) return undefined;
    entry.users++;
    this.#kept.delete(key);
    this.#kept.set(key, entry);
    return entry;
  }

  /** An entry that nobody uses, which is then a draft with its files in it. */
  takeOver(key: string): CacheEntry | undefined {
    const entry = this.#kept.get(key);
    if (!entry || entry.users > 0) return undefined;
    entry.users++;
    this.drop(key);
    return entry;
  }

  keep(entry: CacheEntry, description: Description): void {
    this.drop(description.key);
    writeFileSync(join(entry.folder, DESCRIPTION_FILE), JSON.stringify({ ...description, bootId: this.#bootId }));
    entry.description = description;
    this.#kept.set(description.key, entry);
    this.#evict();
  }

  drop(key: string): void {
    const entry = this.#kept.get(key);
    if (!entry) return;
    this.#kept.delete(key);
    entry.description = undefined;
    // First, so that a crash cannot leave half an entry that passes for a whole one.
    rmSync(join(entry.folder, DESCRIPTION_FILE), { force: true });
    if (entry.users === 0) this.#remove(entry);
  }

  dropUnused(keyPrefix: string): void {
    for (const [key, { users }] of this.#kept) if (users === 0 && key.startsWith(keyPrefix)) this.drop(key);
  }

  release(entry: CacheEntry): void {
    if (--entry.users > 0) return;
    if (entry.description) this.#evict();
    else this.#remove(entry);
  }

  async settled(): Promise<void> {
    await Promise.all(this.#removals);
  }

  #evict(): void {
    let bytes = [...this.#kept.values()].reduce((sum, { description }) => sum + description!.bytes, 0);
    for (const [key, { users, description }] of this.#kept) {
      if (bytes <= this.maxBytes) return;
      if (users > 0) continue;
      bytes -= description!.bytes;
      this.drop(key);
    }
  }

  #remove({ folder }: CacheEntry): void {
    // What cannot be removed now is tried again at the next start.
    const removal = removeTree(folder)
      .catch(() => {})
      .finally(() => this.#removals.delete(removal));
    this.#removals.add(removal);
  }

  /** Entries are not synced, so one from before a reboot may be incomplete. */
  #readDescription(folder: string): Description | undefined {
    try {
      const kept = JSON.parse(readFileSync(join(folder, DESCRIPTION_FILE), 'utf8')) as Description & { bootId: string };
      return kept.bootId === this.#bootId ? kept : undefined;
    } catch {
      return undefined;
    }
  }
}
