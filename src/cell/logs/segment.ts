// A container's log is a series of files named KEY.NUMBER. Each holds JSON lines: a header, then entries, and in the
// last file of a container that has completed, an end mark.
import { closeSync, openSync, readFileSync, readSync } from 'node:fs';
import type { Subject } from '../../api/link.js';
import type { LogOutput } from '../../api/logs.js';

export interface LogIdentity {
  id: string;
  subject: Subject;
  logGuid: string;
}

export interface Header {
  identity: LogIdentity;
  /** Of the last entry before this file. */
  position: number;
  /** How far the output of each process had been taken, by `PROCESS STREAM`. */
  cursors: Record<string, string>;
}

export interface Entry extends Pick<LogOutput, 'position' | 'timeMs' | 'source' | 'stream' | 'data'> {
  /** A key of `cursors`, and its new value. Written with the data, so that a restart neither repeats nor loses any. */
  cursor?: [string, string];
}

export interface EndMark {
  /** False if a task may be tried again. */
  forGood: boolean;
}

export type Line = Header | Entry | EndMark;

export function isEntry(line: Line | undefined): line is Entry {
  return line !== undefined && 'data' in line;
}

/** Undefined for a line that a power cut or a full disk tore. */
export function parseLine(text: string): Line | undefined {
  try {
    const line: unknown = JSON.parse(text);
    return typeof line === 'object' && line !== null ? (line as Line) : undefined;
  } catch {
    return undefined;
  }
}

/** Empty if the file is gone. */
export function readBytes(path: string, offset: number, length: number): Buffer {
  let file: number | undefined;
  try {
    file = openSync(path, 'r');
    const buffer = Buffer.allocUnsafe(length);
    return buffer.subarray(0, readSync(file, buffer, 0, length, offset));
  } catch {
    return Buffer.alloc(0);
  } finally {
    if (file !== undefined) closeSync(file);
  }
}

/** The whole lines that begin at `offset`: about `wantedBytes` of them, and at least one if there is one. */
export function readLines(path: string, offset: number, wantedBytes: number): { lines: string[]; bytes: number } {
  for (let length = wantedBytes; ; length *= 4) {
    const chunk = readBytes(path, offset, length);
    const end = chunk.lastIndexOf('\n');
    if (end >= 0) return { lines: chunk.toString('utf8', 0, end).split('\n'), bytes: end + 1 };
    if (chunk.length < length) return { lines: [], bytes: 0 };
  }
}

/** The lines of a file from last to first, each with its offset. */
export function* linesBackwards(path: string): Generator<{ line: Line | undefined; offset: number }> {
  let content: Buffer;
  try {
    content = readFileSync(path);
  } catch {
    return;
  }
  for (let end = content.lastIndexOf('\n'); end > 0;) {
    const offset = content.lastIndexOf('\n', end - 1) + 1;
    yield { line: parseLine(content.toString('utf8', offset, end)), offset };
    end = offset - 1;
  }
}
