// A cell's or a router's copy of the addresses of the cluster's machines.
import { isIP } from 'node:net';
import { join } from 'node:path';
import { watchMembers } from '../api/members.js';
import type { Clock } from '../platform/clock.js';
import { messageOf } from '../platform/errors.js';
import type { Logger } from '../platform/logger.js';
import { keepTrying } from '../platform/retry.js';
import { readVersionedFile, writeVersionedFile } from '../platform/versioned-file.js';
import { ApiClient } from './api-client.js';
import type { Target } from './target.js';

const VERSION = 1;
const PAUSES = { firstMs: 250, longestMs: 2000 };

export const membersFileIn = (dataFolder: string): string => join(dataFolder, 'members.json');

/** `undefined` if there is no list yet. */
export function readMembers(dataFolder: string): string[] | undefined {
  const { addresses } = readVersionedFile(membersFileIn(dataFolder), VERSION) ?? {};
  return Array.isArray(addresses) ? addresses.map(String).filter(isIP) : undefined;
}

export interface MemberListParts {
  readonly dataFolder: string;
  readonly target: () => Target;
  readonly clock: Clock;
  readonly logger: Logger;
}

/** Follows the server's list, and keeps the last one for when there is no server. */
export class MemberList {
  /** Absent until a server has told of any, as an older one never does. Ports then stay open, or all traffic would stop. */
  addresses: ReadonlySet<string> | undefined;
  readonly #stopped = new AbortController();

  constructor(
    private readonly parts: MemberListParts,
    private readonly changed: () => void = () => {},
  ) {
    const { dataFolder, clock, logger } = parts;
    try {
      const addresses = readMembers(dataFolder);
      this.addresses = addresses && new Set(addresses);
    } catch (error) {
      logger.warn({ cause: messageOf(error) }, "ignoring the saved list of the cluster's machines");
    }
    // Only at debug level, since the link already logs an outage.
    const failed = (error: unknown): void => logger.debug({ cause: messageOf(error) }, 'cannot follow the members');
    void keepTrying(() => this.#follow(), { clock, signal: this.#stopped.signal, pauses: PAUSES, failed });
  }

  close(): void {
    this.#stopped.abort();
  }

  async #follow(): Promise<void> {
    const { dataFolder, target, logger } = this.parts;
    const updates = new ApiClient(target()).lines(watchMembers, {}, { signal: this.#stopped.signal });
    for await (const { whole, added, removed } of updates) {
      const addresses = new Set([...(whole ? [] : (this.addresses ?? [])), ...added.filter(isIP)]);
      for (const address of removed) addresses.delete(address);
      this.addresses = addresses;
      this.changed();
      try {
        writeVersionedFile(membersFileIn(dataFolder), { version: VERSION, addresses: [...addresses] });
      } catch (error) {
        logger.warn({ cause: messageOf(error) }, "cannot save the list of the cluster's machines");
      }
    }
  }
}
