import type { Command } from 'commander';
import { flag } from '../options.js';

export interface StorageFlags {
  database?: string;
  encryptionKeyFile?: string;
}

export function addStorageFlags(command: Command): Command {
  return command
    .addOption(flag('--database <url>', 'a PostgreSQL database, postgres://… (default: SQLite in the data folder)'))
    .addOption(
      flag('--encryption-key-file <file>', 'lines of LABEL BASE64 (default, with SQLite: DATA-DIR/encryption.key)'),
    );
}
