import { rotateKey, takeBackup } from '../../api/storage.js';
import { accept } from '../../core/decision.js';
import { noting } from '../../core/notes.js';
import { messageOf } from '../../platform/errors.js';
import { serveBytes, serveLines } from '../http/endpoints.js';
import { HttpError } from '../http/http-error.js';
import type { Route } from '../http/route.js';
import type { ServerParts } from '../parts.js';
import { recordAction } from '../timeline/record.js';

/** Each holds a snapshot open, which keeps the database from reusing space. */
const BACKUPS_AT_ONCE = 2;

/** Runs at most `limit` streams at a time. Each is begun at once, so that an early failure becomes a proper refusal. */
function limited<Item>(limit: number, whenBusy: string, open: () => AsyncIterable<Item>) {
  let running = 0;
  async function* counted(): AsyncGenerator<Item> {
    running++;
    try {
      yield* open();
    } finally {
      running--;
    }
  }
  return async (): Promise<{ first: Item; all: AsyncIterable<Item> }> => {
    if (running >= limit) throw new HttpError(409, 'ResourceConflict', whenBusy);
    const stream = counted();
    const first = (await stream.next().catch((error: unknown) => {
      throw new HttpError(500, 'UnknownError', messageOf(error));
    })) as IteratorYieldResult<Item>;
    async function* all(): AsyncGenerator<Item> {
      try {
        yield first.value;
        yield* stream;
      } finally {
        await stream.return(undefined);
      }
    }
    return { first: first.value, all: all() };
  };
}

export function storageRoutes({ engine, store, logger }: ServerParts): Route[] {
  const beginBackup = limited(BACKUPS_AT_ONCE, `${BACKUPS_AT_ONCE} backups are under way already`, () =>
    store.backup(),
  );
  const beginRotation = limited(1, 'a key rotation is under way already', () => store.rotateKey());
  return [
    serveBytes(takeBackup, async (_, { identity }) => {
      await engine.confirmServing();
      const { all } = await beginBackup();
      return (async function* () {
        try {
          yield* all;
        } finally {
          // Afterwards, and not awaited: a store that can no longer be written must still give its backup.
          const event = { type: 'backup-read', message: 'fetched a backup of the store', by: identity.name };
          engine.submit(() => noting({ ...event, level: 'change' }, accept()));
        }
      })();
    }),
    serveLines(rotateKey, async (_, { identity }) => {
      await recordAction(engine, identity, { type: 'key-rotating', message: 'asked for a new encryption key' });
      const { first, all } = await beginRotation();
      return (async function* () {
        let last = first;
        try {
          for await (last of all) yield last;
          logger.info({ key: last.key, reencrypted: last.reencrypted }, 'rotated the encryption key');
        } catch (error) {
          logger.error({ cause: messageOf(error) }, 'a key rotation failed');
          yield { ...last, error: messageOf(error) };
        }
      })();
    }),
  ];
}
