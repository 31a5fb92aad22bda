import type { Command } from 'commander';

export type StorageFlags = object;

export function addStorageFlags(command: Command): Command {
  return command;
}
