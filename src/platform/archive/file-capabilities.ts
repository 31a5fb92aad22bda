// The capabilities that a tar archive gives its files. They are binary values in extended headers, which the tar parser
// reads as text and so garbles.
import type { EntryHeaders } from './tar-headers.js';

const ATTRIBUTE = 'SCHILY.xattr.security.capability';
const EFFECTIVE = 1;

export interface FileCapabilities {
  /** A bit for each capability, by its number. */
  permitted: bigint;
  /** The program has them from its start, without asking. */
  effective: boolean;
}

/** The kernel's `vfs_cap_data`: flags, then the permitted and the inheritable set for each 32 capabilities. */
function decode(value: Buffer): FileCapabilities {
  const word = (index: number): bigint => BigInt(value.length >= 4 * index + 4 ? value.readUInt32LE(4 * index) : 0);
  return { permitted: word(1) | (word(3) << 32n), effective: (Number(word(0)) & EFFECTIVE) !== 0 };
}

export function capabilitiesIn({ records }: EntryHeaders): FileCapabilities | undefined {
  const value = records.get(ATTRIBUTE);
  return value && decode(value);
}
