import { BbsError } from '../../model/errors.js';
import { type BbsEvent, EVENT_MESSAGES, type EventType } from '../../model/events.js';
import { decode } from '../../model/messages.js';
import { causeOf } from '../../platform/errors.js';
import { ConnectionError, isTimeout } from './errors.js';
import type { StreamResponse } from './stream-response.js';

/** Room for a changed event that holds the largest record twice, in base64. */
const MAX_EVENT_BYTES = 128 * 1024 * 1024;
/** skep sends a comment every 15 s. Once one has come, silence means a dead server. */
const SILENCE_LIMIT_MS = 50_000;

/** Events from the moment of subscribing. It ends if the server ends it, and throws if the connection breaks. */
export interface EventStream<Type extends EventType = EventType> extends AsyncIterable<BbsEvent<Type>> {
  /** Resolves once the server has subscribed: no later change is missed while the stream lasts. */
  readonly ready: Promise<void>;
  /** Ends the stream, and a loop over it. Leaving the loop does the same. */
  close(): void;
}

function checkSize(text: string): string {
  if (text.length > MAX_EVENT_BYTES) throw new BbsError('InvalidResponse', 'an event is over 128 MiB');
  return text;
}

async function* eventsIn(response: StreamResponse): AsyncGenerator<BbsEvent> {
  let [unfinished, type, data] = ['', '', ''];
  for await (const text of response.body()) {
    const lines = text.split('\n');
    lines[0] = unfinished + lines[0];
    unfinished = checkSize(lines.pop()!);
    for (const line of lines) {
      if (line.startsWith(':')) response.silenceLimitMs = SILENCE_LIMIT_MS;
      else if (line.startsWith('event:')) type = line.slice('event:'.length).trim();
      else if (line.startsWith('data:')) data = checkSize(data + line.slice('data:'.length).trim());
      else if (line === '' || line === '\r') {
        // A newer server may have events that we do not know.
        if (Object.hasOwn(EVENT_MESSAGES, type)) {
          yield { type, data: decode(EVENT_MESSAGES[type as EventType], Buffer.from(data, 'base64')) } as BbsEvent;
        }
        type = data = '';
      }
    }
  }
}

/** Subscribes at once, without waiting for the first read. */
export function eventStream<Type extends EventType>(
  open: (signal: AbortSignal) => Promise<StreamResponse>,
  signal: AbortSignal | undefined,
): EventStream<Type> {
  const closing = new AbortController();
  const close = (): void => {
    signal?.removeEventListener('abort', close);
    closing.abort(signal?.aborted ? signal.reason : undefined);
  };
  if (signal?.aborted) close();
  else signal?.addEventListener('abort', close);
  const opening = open(closing.signal);
  const ready = opening.then(() => {});
  // The loop reports a failure too, so nobody has to wait for `ready`.
  ready.catch(() => signal?.removeEventListener('abort', close));

  async function* read(): AsyncGenerator<BbsEvent<Type>> {
    try {
      for await (const event of eventsIn(await opening)) {
        closing.signal.throwIfAborted();
        yield event as BbsEvent<Type>;
      }
    } catch (cause) {
      signal?.throwIfAborted();
      if (closing.signal.aborted) return;
      const timedOut = isTimeout(cause);
      if (cause instanceof ConnectionError || cause instanceof TypeError || (cause instanceof BbsError && !timedOut))
        throw cause;
      throw new ConnectionError(`the event stream broke: ${causeOf(cause)}`, { timedOut, cause });
    } finally {
      close();
    }
  }

  const events = read();
  return { ready, close, [Symbol.asyncIterator]: () => events };
}
