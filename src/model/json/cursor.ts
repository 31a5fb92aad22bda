const ENDS_LITERAL = ',]} \t\r\n';

/**
 * Walks text that is known to be JSON. `JSON.parse` would round 64-bit integers, and lose the spelling of route values,
 * which counts towards their limit.
 */
export class Cursor {
  #at = 0;

  constructor(private readonly text: string) {}

  /** The first character of the next value. */
  peek(): string {
    while (this.text[this.#at]! <= ' ') this.#at++;
    return this.text[this.#at]!;
  }

  /** Takes the next value, as it is written. */
  raw(): string {
    const first = this.peek();
    const start = this.#at;
    if (first === '"') this.#passString();
    else if (first === '{' || first === '[') this.#passContainer();
    else while (!ENDS_LITERAL.includes(this.text[this.#at] ?? ',')) this.#at++;
    return this.text.slice(start, this.#at);
  }

  string(): string {
    return (JSON.parse(this.raw()) as string).replace(/\p{Surrogate}/gu, '\ufffd');
  }

  /** Takes an array. `read` must take one value. */
  items(read: () => void): void {
    this.#pass();
    if (this.peek() === ']' || this.peek() === '}') return void this.#pass();
    do read();
    while (this.#pass() === ',');
  }

  /** Takes an object. `read` must take one value. */
  members(read: (key: string) => void): void {
    this.items(() => {
      const key = this.string();
      this.#pass();
      read(key);
    });
  }

  #pass(): string {
    const punctuation = this.peek();
    this.#at++;
    return punctuation;
  }

  #passString(): void {
    for (this.#at++; this.text[this.#at] !== '"'; this.#at++) if (this.text[this.#at] === '\\') this.#at++;
    this.#at++;
  }

  #passContainer(): void {
    let depth = 0;
    do {
      const character = this.text[this.#at];
      if (character === '"') this.#passString();
      else this.#at++;
      if (character === '{' || character === '[') depth++;
      else if (character === '}' || character === ']') depth--;
    } while (depth > 0);
  }
}
