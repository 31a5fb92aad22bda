import type { Command } from 'commander';
import { flag } from '../options.js';

export interface StorageFlags {
  database?: string;
  encryptionKeyFile?: string;
}

export function addStorageFlags(command: Command): Command {
  return command
    .addOption(
      flag(
        '--database <url>',
        'the postgres:// URL of a PostgreSQL database for the store (default: SQLite in the data folder)',
      ),
    )
    .addOption(
      flag(
        '--encryption-key-file <file>',
        'the keys that encrypt the store, one LABEL BASE64 on each line (default: encryption.key in the data folder, with SQLite)',
      ),
    );
}
