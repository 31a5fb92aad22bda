/** A registry or a mirror, asked about one provider. */
export interface Origin {
  /** Such as "the mirror at example.com". */
  readonly name: string;
  /** Undefined if it does not know the provider. */
  versions(): Promise<{ versions: string[]; warnings: string[] } | undefined>;
  /** Undefined if it has no package of that version for that platform. */
  offer(version: string, platform: string): Promise<Offer | undefined>;
}

/** A package that has yet to be downloaded. Whatever can be checked without it has been. */
export interface Offer {
  readonly url: URL;
  /** The package must have one of these, if there are any. */
  readonly hashes: readonly string[];
  /** Those of the same version's packages for other platforms. */
  readonly others: readonly string[];
  readonly bytes?: number;
  readonly signedBy?: string;
  readonly warnings: readonly string[];
}

const MAX_HASHES = 200;

/** The checksums of the two known schemes, bounded, since they are stored. */
export function knownHashes(hashes: readonly string[]): string[] {
  return [...new Set(hashes)].filter((hash) => /^(h1|zh):\S{1,64}$/.test(hash)).slice(0, MAX_HASHES);
}
