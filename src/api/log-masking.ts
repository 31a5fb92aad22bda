// Takes secrets out of output that comes in pieces, any of which may end in the middle of one.

export const MASK = '[secret]';
/** Hiding anything shorter would garble output, and show the value by its gaps. */
export const MIN_MASKED_LENGTH = 4;

/** A character for each byte, so that output which is not UTF-8 passes unchanged. */
export const asBytes = (text: string): string => Buffer.from(text).toString('latin1');

/** How much of the end of `text` may be the start of `secret`. */
function overlap(text: string, secret: string): number {
  for (let at = Math.max(0, text.length - secret.length + 1); (at = text.indexOf(secret[0]!, at)) >= 0; at++) {
    if (secret.startsWith(text.slice(at))) return text.length - at;
  }
  return 0;
}

/** For one stream of one container. */
export class Masker {
  /** The last of the output, in which a secret may have begun. */
  #recent: string;
  /** How much of that has not been given out. */
  #held = 0;
  #isStartUnknown: boolean;

  /** `secrets` gives them as `asBytes` does. `before` is what the stream's first line had so far, if that is known. */
  constructor(
    private readonly secrets: () => readonly string[],
    before: Buffer | undefined,
  ) {
    this.#recent = before?.toString('latin1') ?? '';
    this.#isStartUnknown = before === undefined;
  }

  get isHolding(): boolean {
    return this.#held > 0;
  }

  /** The data without secrets, and for now without an end that may be the start of one. */
  take(data: Buffer): Buffer {
    const [secrets, text] = [this.secrets(), this.#recent + data.toString('latin1')];
    const ranges = this.#isStartUnknown ? secrets.map((secret): [number, number] => [0, remnant(text, secret)]) : [];
    this.#isStartUnknown = false;
    for (const secret of secrets) {
      for (let at = -1; (at = text.indexOf(secret, at + 1)) >= 0;) ranges.push([at, at + secret.length]);
    }
    const open = secrets.reduce((most, secret) => Math.max(most, overlap(text, secret)), 0);
    let [shown, at] = ['', this.#recent.length - this.#held];
    const limit = Math.max(at, text.length - open);
    for (const [start, end] of ranges.sort((a, b) => a[0] - b[0] || b[1] - a[1])) {
      if (end <= at || start >= Math.max(limit, at)) continue;
      if (start >= at || shown === '') shown += text.slice(at, Math.max(at, start)) + MASK;
      at = end;
    }
    shown += text.slice(at, Math.max(at, limit));
    [this.#recent, this.#held] = [text.slice(text.length - open), text.length - Math.max(at, limit)];
    return Buffer.from(shown, 'latin1');
  }

  /** Gives out what is held. It is masked if it is enough to tell something, or if the output is known to go on. */
  flush(goesOn = false): Buffer {
    const held = this.#recent.slice(this.#recent.length - this.#held);
    this.#held = 0;
    return Buffer.from(held && (goesOn || this.#recent.length >= MIN_MASKED_LENGTH) ? MASK : held, 'latin1');
  }
}

/** How much of the start of `text` is the end of `secret`. */
function remnant(text: string, secret: string): number {
  for (let length = Math.min(secret.length - 1, text.length); length >= MIN_MASKED_LENGTH; length--) {
    if (secret.endsWith(text.slice(0, length))) return length;
  }
  return 0;
}
