import type { ContainerLog } from './container-log.js';
import { type Entry, isEntry, linesBackwards } from './segment.js';

const NEWLINE = 0x0a;
const LAST_LINES = 20;
const LAST_LINES_BYTES = 4096;

/** A place in a log: a line of a segment, and how many bytes of that entry's data to leave out. */
export interface LogPlace {
  segment: number;
  offset: number;
  skipBytes: number;
}

function* entriesBackwards(log: ContainerLog): Generator<{ entry: Entry; segment: number; offset: number }> {
  for (const segment of log.segments.toReversed()) {
    for (const { line, offset } of linesBackwards(log.pathOf(segment))) {
      if (isEntry(line)) yield { entry: line, segment: segment.number, offset };
    }
  }
}

export function startOf(log: ContainerLog): LogPlace {
  return { segment: log.segments[0]?.number ?? 1, offset: 0, skipBytes: 0 };
}

export function endOf(log: ContainerLog): LogPlace {
  const last = log.segments.at(-1);
  return { segment: last?.number ?? 1, offset: last?.bytes ?? 0, skipBytes: 0 };
}

/** Where the last so many lines begin. An unfinished last line counts as one. */
export function startOfTail(log: ContainerLog, lines: number): LogPlace {
  if (lines === 0) return endOf(log);
  let left = lines;
  let isLast = true;
  for (const { entry, segment, offset } of entriesBackwards(log)) {
    const data = Buffer.from(entry.data, 'base64');
    for (let at = data.length - (isLast ? 2 : 1); at >= 0; at--) {
      if (data[at] === NEWLINE && --left === 0) return { segment, offset, skipBytes: at + 1 };
    }
    isLast = false;
  }
  return startOf(log);
}

/** The end of what the container's processes printed. If they printed nothing, why a download failed. */
export function lastLines(log: ContainerLog): string[] {
  const printed: Entry[] = [];
  const said: Entry[] = [];
  let bytes = 0;
  for (const { entry } of entriesBackwards(log)) {
    (entry.stream === 'system' ? said : printed).unshift(entry);
    if ((bytes += entry.data.length) > 4 * LAST_LINES_BYTES) break;
  }
  const failedDownloads = said.filter(({ data }) => /^Downloading .*failed: /.test(atob(data)));
  const entries = printed.length > 0 ? printed : failedDownloads;
  // A change of stream ends a line, or an unfinished one on stdout would run into the error on stderr.
  const parts = entries.flatMap(({ data, stream }, at) => [
    Buffer.from(at > 0 && entries[at - 1]!.stream !== stream ? '\n' : ''),
    Buffer.from(data, 'base64'),
  ]);
  const text = Buffer.from(Buffer.concat(parts).toString()).subarray(-LAST_LINES_BYTES).toString();
  return text
    .replace(/^\uFFFD+/, '')
    .split(/[\r\n]+/)
    .filter((line) => line !== '')
    .slice(-LAST_LINES);
}
