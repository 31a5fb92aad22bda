import type { BbsEvent } from '../../model/events.js';
import { equals, type Message } from '../../model/messages.js';
import { BackOff } from '../../platform/retry.js';
import { PAUSES } from '../failover.js';
import type { EventStream } from './event-stream.js';
import { ConnectionError } from './errors.js';

export type WatchEvent<Record> =
  | { type: 'added'; record: Record }
  | { type: 'changed'; record: Record; before: Record }
  | { type: 'removed'; record: Record }
  /** The changes so far add up to these records: after the first list, and after each recovery. */
  | { type: 'synced'; records: Record[] }
  /** The stream is lost, and what is known may grow stale until the next `synced`. */
  | { type: 'interrupted'; error: ConnectionError };

export type RecordName = 'DesiredLRP' | 'ActualLRP' | 'Task';

/** What an event does to a collection. */
export type Step<Record> = { put: Record } | { remove: Record };

/** How one kind of record is followed. */
export interface Collection<Name extends RecordName> {
  name: Name;
  keyOf(record: Message<Name>): string;
  domainOf(record: Message<Name>): string | undefined;
  stepsOf(event: BbsEvent, known: ReadonlyMap<string, Message<Name>>): Step<Message<Name>>[];
  /** Events that were sent while the list was made may be older than it. */
  isOlder(record: Message<Name>, known: Message<Name>): boolean;
  /** Whether a removal is about this record, or about an earlier one under its key. */
  removes(removed: Message<Name>, known: Message<Name>): boolean;
}

export interface Source<Name extends RecordName> {
  subscribe(): EventStream;
  list(): Promise<Message<Name>[]>;
  domain: string | undefined;
  signal: AbortSignal | undefined;
}

class Mirror<Name extends RecordName> {
  readonly known = new Map<string, Message<Name>>();

  constructor(private readonly collection: Collection<Name>) {}

  *replace(records: Message<Name>[]): Generator<WatchEvent<Message<Name>>> {
    const keys = new Set(records.map((record) => this.collection.keyOf(record)));
    for (const [key, record] of this.known) {
      if (!keys.has(key) && this.known.delete(key)) yield { type: 'removed', record };
    }
    for (const record of records) yield* this.#put(record);
    yield { type: 'synced', records };
  }

  *apply(event: BbsEvent, domain: string | undefined): Generator<WatchEvent<Message<Name>>> {
    const { collection, known } = this;
    for (const step of collection.stepsOf(event, known)) {
      const record = 'put' in step ? step.put : step.remove;
      const key = collection.keyOf(record);
      const before = known.get(key);
      if ('put' in step && (!domain || collection.domainOf(record) === domain)) {
        if (!before || !collection.isOlder(record, before)) yield* this.#put(record);
      } else if (before && collection.removes(record, before)) {
        known.delete(key);
        yield { type: 'removed', record: before };
      }
    }
  }

  *#put(record: Message<Name>): Generator<WatchEvent<Message<Name>>> {
    const key = this.collection.keyOf(record);
    const before = this.known.get(key);
    this.known.set(key, record);
    if (!before) yield { type: 'added', record };
    else if (!equals<RecordName>(this.collection.name, before, record)) yield { type: 'changed', record, before };
  }
}

/** Subscribes before it lists, so that no change falls between the two, and does both again whenever the stream ends. */
export async function* watch<Name extends RecordName>(
  collection: Collection<Name>,
  source: Source<Name>,
): AsyncGenerator<WatchEvent<Message<Name>>, void> {
  const mirror = new Mirror(collection);
  const backOff = new BackOff(PAUSES);
  for (;;) {
    const stream = source.subscribe();
    let error = new ConnectionError('the server ended the event stream');
    try {
      await stream.ready;
      yield* mirror.replace(await source.list());
      backOff.reset();
      for await (const event of stream) yield* mirror.apply(event, source.domain);
    } catch (cause) {
      if (!(cause instanceof ConnectionError)) throw cause;
      error = cause;
    } finally {
      stream.close();
    }
    yield { type: 'interrupted', error };
    await backOff.wait({ signal: source.signal });
  }
}
