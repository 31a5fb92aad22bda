export type Path = readonly (string | number)[];

/** Something wrong with a manifest. */
export interface Fault {
  /** Counted from 1. */
  line: number;
  /** The key at fault, such as `services.web.port`, or empty for the file as a whole. */
  key: string;
  cause: string;
}

export type Report = (path: Path, cause: string) => void;

const MAX_SHOWN = 100;
const MAX_QUOTED = 60;

/** Ends the reading of a manifest that cannot be read any further. */
export class FatalFault extends Error {
  constructor(
    readonly line: number,
    cause: string,
  ) {
    super(cause);
  }
}

/** A user's text as part of a one-line message. */
export function quote(text: string): string {
  return JSON.stringify(text.length > MAX_QUOTED ? `${text.slice(0, MAX_QUOTED)}…` : text);
}

export function keyOf(path: Path): string {
  const step = (part: string | number): string =>
    typeof part === 'number' ? `[${part}]` : `.${/^[\w$-]{1,63}$/.test(part) ? part : quote(part)}`;
  return path.map(step).join('').replace(/^\./, '');
}

/** One `FILE:LINE: KEY: CAUSE` for each fault, which editors can jump to. */
export function linesOf(file: string, faults: readonly Fault[]): string[] {
  const lines = faults
    .slice(0, MAX_SHOWN)
    .map(({ line, key, cause }) => `${file}:${line}: ${key && `${key}: `}${cause}`);
  return faults.length > MAX_SHOWN ? [...lines, `and ${faults.length - MAX_SHOWN} more`] : lines;
}

export function describeFaults(file: string, faults: readonly Fault[], done = 'applied'): string {
  const count = faults.length === 1 ? 'a fault' : `${faults.length} faults`;
  return [`${file} has ${count}, so nothing was ${done}`, ...linesOf(file, faults)].join('\n');
}
