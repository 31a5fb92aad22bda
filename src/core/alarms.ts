/** For a controller: when each of its subjects wants another look. */
export class Alarms {
  readonly #atNs = new Map<string, bigint>();
  /** Never later than the first alarm. */
  #firstNs: bigint | undefined;

  get firstNs(): bigint | undefined {
    return this.#firstNs;
  }

  set(key: string, atNs: bigint | undefined): void {
    if (atNs === undefined) this.#atNs.delete(key);
    else this.#atNs.set(key, atNs);
    if (atNs !== undefined && (this.#firstNs === undefined || atNs < this.#firstNs)) this.#firstNs = atNs;
  }

  /** Clears those that are due, and gives their keys. */
  takeDue(nowNs: bigint): string[] {
    if (this.#firstNs === undefined || this.#firstNs > nowNs) return [];
    const due: string[] = [];
    this.#firstNs = undefined;
    for (const [key, atNs] of this.#atNs) {
      if (atNs <= nowNs) due.push(key);
      this.set(key, atNs <= nowNs ? undefined : atNs);
    }
    return due;
  }
}
