/** Reads a text from start to end, and counts its lines on the way. */
export class Scanner {
  position = 0;
  line = 1;

  constructor(readonly text: string) {}

  get isAtEnd(): boolean {
    return this.position >= this.text.length;
  }

  /** Moves past the match, if there is one here. The pattern must be sticky. */
  take(pattern: RegExp): RegExpExecArray | null {
    pattern.lastIndex = this.position;
    const match = pattern.exec(this.text);
    if (match) this.advanceTo(pattern.lastIndex);
    return match;
  }

  /** Returns the text that it moved past. */
  advanceTo(end: number): string {
    const passed = this.text.slice(this.position, end);
    this.line += passed.split('\n').length - 1;
    this.position = end;
    return passed;
  }
}
