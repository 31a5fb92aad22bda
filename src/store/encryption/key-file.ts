import { createHmac, randomBytes } from 'node:crypto';
import { statSync } from 'node:fs';
import { causeOf } from '../../platform/errors.js';
import { readTextFile, replaceFileDurably } from '../../platform/files.js';
import type { Entry } from '../backend.js';

const KEY_BYTES = 32;
const LARGEST_FILE_BYTES = 1024 * 1024;
const LINE = /^([\x21-\x7e]{1,64})\s+([\w+/-]{43}=?)$/;

export interface Key {
  readonly label: string;
  readonly secret: Buffer;
  /** Tells keys apart without giving them away. */
  readonly fingerprint: string;
}

/** The first encrypts, and all decrypt. */
export type Keys = readonly [Key, ...Key[]];

export interface KeyFile {
  readonly path: string;
  /** The server makes this file and adds keys to it. It never writes to one that it was given. */
  readonly isOwn: boolean;
}

function textOf(path: string): string {
  try {
    if (statSync(path).size > LARGEST_FILE_BYTES) throw new Error('it is too large to be one');
    return readTextFile(path);
  } catch (cause) {
    throw new Error(`cannot read the encryption key file ${path}: ${causeOf(cause)}`, { cause });
  }
}

export function readKeys(path: string): Keys {
  const keys: Key[] = [];
  for (const [index, text] of textOf(path).split('\n').entries()) {
    const line = text.trim();
    if (line === '' || line.startsWith('#')) continue;
    const [, label, base64] = LINE.exec(line) ?? [];
    // The line is never quoted: it may be most of a key.
    const where = `line ${index + 1} of the encryption key file ${path}`;
    if (!label || !base64) throw new Error(`${where} must be a label, a space, and ${KEY_BYTES} bytes in base64`);
    if (keys.some((key) => key.label === label)) throw new Error(`${where} repeats the label "${label}"`);
    const secret = Buffer.from(base64, 'base64');
    keys.push({
      label,
      secret,
      fingerprint: createHmac('sha256', secret).update(`fingerprint ${label}`).digest('hex'),
    });
  }
  const [first, ...others] = keys;
  if (!first) throw new Error(`the encryption key file ${path} holds no key`);
  return [first, ...others];
}

function newLine(): string {
  // Labels differ between clusters, so that the key files of two can be joined.
  const label = `${new Date().toISOString().slice(0, 'yyyy-mm-dd'.length)}-${randomBytes(4).toString('hex')}`;
  return `${label} ${randomBytes(KEY_BYTES).toString('base64')}\n`;
}

export function createKeyFile(path: string): void {
  replaceFileDurably(path, newLine());
}

export function prependNewKey(path: string): void {
  replaceFileDurably(path, newLine() + textOf(path));
}

/** A key's entry on the `keys` shelf. */
export function registrationOf({ label, fingerprint }: Key): Entry {
  return { kind: 'key', key: label, value: Buffer.from(fingerprint, 'hex') };
}

/** Throws unless the file at `path` gave every key that `holder` has registered. */
export function requireKeys(keys: Keys, path: string, registered: readonly Entry[], holder: string): void {
  for (const { key: label, value } of registered) {
    const key = keys.find((candidate) => candidate.label === label);
    if (key?.fingerprint === value.toString('hex')) continue;
    const fault = key ? `${path} has a different key under that label` : `${path} does not have it`;
    throw new Error(
      `${holder} needs the encryption key "${label}", and ${fault}. Give the right file with --encryption-key-file.`,
    );
  }
}
