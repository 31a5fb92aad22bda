import { FatalFault } from '../manifest/faults.js';
import { cleanText } from '../manifest/text.js';
import { type Node, type Origin, refuse } from './nodes.js';

/** The user's machine. Every path is absolute. */
export interface Disk {
  readonly home: string;
  /** Undefined if nothing is there. */
  kindOf(path: string): 'file' | 'folder' | 'special' | undefined;
  /** Undefined for a folder that may not be listed. */
  namesIn(folder: string): string[] | undefined;
  read(file: string): { content: Uint8Array } | { cause: string };
}

/** `namedAt` is where to report a file that cannot be read. */
export function readText(disk: Disk, file: string, namedAt: Pick<Node, 'at'>): string {
  const opened = disk.read(file);
  if ('cause' in opened) return refuse(namedAt, opened.cause);
  try {
    return cleanText(opened.content);
  } catch (error) {
    if (!(error instanceof FatalFault)) throw error;
    return refuse({ at: lineIn(file, error.line) }, error.message.replace(/^a manifest/, 'the file'));
  }
}

export function lineIn(file: string, line: number, key = ''): Origin {
  return { file, line, key, folder: '' };
}
