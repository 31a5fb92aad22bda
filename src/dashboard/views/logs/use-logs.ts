import { useEffect, useState } from 'preact/hooks';
import type { LogQuery } from '../../../api/apps/logs.js';
import type { LogOutput } from '../../../api/logs.js';
import { lines, Refusal } from '../../server/request.js';
import { serverNowMs } from '../../server/session.js';
import { type Line, LogBuffer } from './log-buffer.js';

const REDRAW_MS = 150;
const RETRY_MS = 1000;
/** A search reads all that the cells keep, so it waits for the next key. */
const TYPING_MS = 250;

export interface Logs {
  readonly lines: readonly Line[];
  readonly caughtUp?: boolean;
  /** Some instance or run had as many lines as were asked for, so it may have more. */
  readonly hasOlder?: boolean;
  readonly cellsAway?: readonly string[];
  readonly refusal?: string;
}

/** Reads on where it left off after a broken connection, and lets go of the connection while the page is hidden. */
async function follow(query: LogQuery, show: (logs: Logs) => void, signal: AbortSignal): Promise<void> {
  const buffer = new LogBuffer();
  const counts = new Map<string, number>();
  let sinceMs: number | undefined;
  let hasOlder = false;
  function take(output: LogOutput): void {
    const count = buffer.add(output) + (counts.get(output.containerId) ?? 0);
    if (sinceMs !== undefined) return;
    counts.set(output.containerId, count);
    hasOlder ||= count >= (query.tail ?? Infinity);
  }
  while (!signal.aborted) {
    const [openedMs, cellsAway, hidden] = [serverNowMs(), new Set<string>(), new AbortController()];
    document.addEventListener('visibilitychange', () => hidden.abort(), { signal: hidden.signal });
    const resumed = sinceMs === undefined ? {} : { tail: undefined, sinceMs };
    const asked = { ...query, ...resumed, follow: true, after: Object.fromEntries(buffer.positions) };
    try {
      for await (const line of document.hidden
        ? []
        : lines('readLogs', asked, AbortSignal.any([signal, hidden.signal]))) {
        if (line.kind === 'output') take(line);
        else if (line.kind === 'cell-away') cellsAway.add(line.cellId);
        else sinceMs ??= openedMs;
        show({ lines: buffer.lines, caughtUp: sinceMs !== undefined, hasOlder, cellsAway: [...cellsAway] });
        if (line.kind === 'complete') return;
      }
    } catch (error) {
      if (error instanceof Refusal) return show({ lines: buffer.lines, refusal: error.message });
    } finally {
      hidden.abort();
    }
    await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
  }
}

export function useLogs(query: LogQuery): Logs {
  const [logs, setLogs] = useState<Logs>({ lines: [] });
  useEffect(() => {
    const stop = new AbortController();
    let fresh: Logs | undefined;
    const redraw = setInterval(() => {
      if (fresh) setLogs({ ...fresh, lines: [...fresh.lines] });
      fresh = undefined;
    }, REDRAW_MS);
    setLogs({ lines: [] });
    const start = setTimeout(
      () => void follow(query, (latest) => (fresh = latest), stop.signal),
      query.search ? TYPING_MS : 0,
    );
    return () => {
      clearTimeout(start);
      clearInterval(redraw);
      stop.abort();
    };
  }, [JSON.stringify(query)]);
  return logs;
}
