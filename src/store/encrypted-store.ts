import { type Backend, type Edit, type Entry, type Place, type Shelf, SHELVES } from './backend.js';
import { writeBackup } from './backup/format.js';
import { Cipher } from './encryption/cipher.js';
import type { KeyFile } from './encryption/key-file.js';
import { Keyring } from './encryption/keyring.js';
import { rotateKey } from './encryption/rotation.js';
import { type Location, openBackend } from './location.js';
import type { CatchUpPage, LeaseView, Role, RotationProgress } from './store.js';
import { type PackedRows, packRows } from './thread/packed-rows.js';

export interface StoreOptions {
  readonly location: Location;
  readonly keyFile: KeyFile;
}

/** Rows as kind, key, value, kind, key, value and so on, which crosses between threads faster than objects do. */
export type FlatRows = (string | undefined)[];

const chunkAt = (name: string, index: number): Place => ({ kind: name, key: String(index) });

const opened = (cipher: Cipher, edits: readonly Edit[]): PackedRows =>
  packRows(edits, (edit) => edit.value && cipher.open('records', edit as Entry));

/** A backend with encryption over it: all that a `Store` does, in the form in which the store's thread offers it. */
export class EncryptedStore {
  private constructor(
    private readonly backend: Backend,
    private readonly keyring: Keyring,
  ) {}

  static async open({ location, keyFile }: StoreOptions): Promise<EncryptedStore> {
    const backend = await openBackend(location);
    try {
      const keyring = await Keyring.open(backend, keyFile);
      if ((await backend.all('keys')).length === 0) await keyring.use(keyring.cipher.keys);
      return new EncryptedStore(backend, keyring);
    } catch (error) {
      await backend.close();
      throw error;
    }
  }

  async *load(): AsyncGenerator<PackedRows> {
    await this.keyring.use(await this.keyring.usable());
    for await (const { entries } of this.backend.snapshot(['records'])) yield opened(this.keyring.cipher, entries);
  }

  async *catchUp(
    since: string | undefined,
    role: Role,
  ): AsyncGenerator<Omit<CatchUpPage, 'rows'> & { rows: PackedRows }> {
    if (role === 'leader') await this.keyring.use(await this.keyring.usable());
    let cipher: Cipher | undefined;
    for await (const { edits, ...page } of this.backend.differencesSince!(since, role)) {
      // A standby only reads with its keys. If it registered a new one, every server that lacks it would refuse to run.
      if (edits.length > 0) cipher ??= new Cipher(await this.keyring.usable());
      yield { ...page, rows: opened(cipher!, edits) };
    }
  }

  commit(rows: FlatRows): Promise<void> {
    const edits: Edit[] = [];
    for (let at = 0; at < rows.length; at += 3) {
      const [kind, key, bytes] = [rows[at]!, rows[at + 1]!, rows[at + 2]];
      const value = bytes === undefined ? undefined : this.keyring.cipher.seal('records', { kind, key }, bytes);
      edits.push({ kind, key, value });
    }
    return this.backend.write('records', edits);
  }

  /** The value under that name. If there is none, the one that is offered becomes it. */
  async settle(name: string, offered?: Uint8Array): Promise<Uint8Array | undefined> {
    const place = { kind: 'settled', key: name };
    if (offered) {
      await this.keyring.use(this.keyring.cipher.keys);
      await this.backend.add('settled', { ...place, value: this.keyring.cipher.seal('settled', place, offered) });
    }
    return this.#get('settled', place);
  }

  putChunk(name: string, index: number, bytes: Uint8Array): Promise<void> {
    const place = chunkAt(name, index);
    return this.backend.write('chunks', [{ ...place, value: this.keyring.cipher.seal('chunks', place, bytes) }]);
  }

  getChunk(name: string, index: number): Promise<Uint8Array | undefined> {
    return this.#get('chunks', chunkAt(name, index));
  }

  removeBlob(name: string): Promise<void> {
    return this.backend.removeKind('chunks', name);
  }

  blobNames(): Promise<string[]> {
    return this.backend.kinds('chunks');
  }

  backup(): AsyncGenerator<Uint8Array> {
    return writeBackup(this.backend.snapshot(SHELVES));
  }

  rotateKey(): AsyncGenerator<RotationProgress> {
    return rotateKey(this.backend, this.keyring);
  }

  async look(name?: string): Promise<LeaseView> {
    const keys = await this.keyring.usable();
    await this.backend.sharing!.standBy(
      keys.map(({ fingerprint }) => fingerprint),
      name,
    );
    return this.backend.sharing!.look();
  }

  async standbys(): Promise<string[]> {
    return (await this.backend.sharing!.standbys()).map(({ name }) => name);
  }

  take(beat: string, durationMs: number): Promise<boolean> {
    return this.backend.sharing!.take(beat, durationMs);
  }

  renew(durationMs: number): Promise<boolean> {
    return this.backend.sharing!.renew(durationMs);
  }

  isHolderConnected(): Promise<boolean> {
    return this.backend.sharing!.isHolderConnected();
  }

  release(): Promise<void> {
    return this.backend.sharing!.release();
  }

  close(): Promise<void> {
    return this.backend.close();
  }

  async #get(shelf: Shelf, place: Place): Promise<Uint8Array | undefined> {
    const value = await this.backend.get(shelf, place);
    return value && this.keyring.cipher.open(shelf, { ...place, value });
  }
}
