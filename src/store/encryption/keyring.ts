import { existsSync } from 'node:fs';
import type { Backend, Entry } from '../backend.js';
import { Cipher } from './cipher.js';
import { createKeyFile, type KeyFile, type Keys, readKeys, registrationOf, requireKeys } from './key-file.js';

const HOLDER = 'the database';

/**
 * Keeps a server's keys in step with its file and its database. A key is registered in the database before anything is
 * encrypted with it, so a server can tell that it has all it needs without reading a single value.
 */
export class Keyring {
  private constructor(
    private readonly backend: Backend,
    readonly file: KeyFile,
    public cipher: Cipher,
  ) {}

  static async open(backend: Backend, file: KeyFile): Promise<Keyring> {
    const registered = await backend.all('keys');
    if (file.isOwn && !existsSync(file.path)) {
      if (registered[0]) {
        const why = `${HOLDER} needs the encryption key "${registered[0].key}", and ${file.path} is missing`;
        throw new Error(`${why}. Put it back, or give the right file with --encryption-key-file.`);
      }
      createKeyFile(file.path);
    }
    const keys = readKeys(file.path);
    requireKeys(keys, file.path, registered, HOLDER);
    return new Keyring(backend, file, new Cipher(keys));
  }

  /** The keys in the file now. Throws unless they cover the database. */
  async readFile(): Promise<Keys> {
    return this.#covering(await this.backend.all('keys'), readKeys(this.file.path));
  }

  /** Like `readFile`, but a file that has gone bad does not keep a server from leading while the keys it has will do. */
  async usable(): Promise<Keys> {
    const registered = await this.backend.all('keys');
    try {
      return this.#covering(registered, readKeys(this.file.path));
    } catch {
      return this.#covering(registered, this.cipher.keys);
    }
  }

  /** Encrypts with the first of these from now on. */
  async use(keys: Keys): Promise<void> {
    const registration = registrationOf(keys[0]);
    if (!(await this.backend.all('keys')).some(({ key }) => key === registration.key)) {
      await this.backend.add('keys', registration);
    }
    // Another new server may have registered a key at the same moment.
    this.cipher = new Cipher(this.#covering(await this.backend.all('keys'), keys));
  }

  #covering(registered: readonly Entry[], keys: Keys): Keys {
    requireKeys(keys, this.file.path, registered, HOLDER);
    return keys;
  }
}
