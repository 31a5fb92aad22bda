/** A store whose commits take time and may fail, before or after they have landed. */
export class Disk {
  rows = new Map();
  /** The odds, in percent, that a commit fails. */
  faultiness = 0;
  /** Every commit fails, and none lands. Loads work. */
  isFull = false;
  #epoch = 0;

  constructor(time, chance) {
    Object.assign(this, { time, chance });
  }

  /** As one server process sees it. A commit under way when that dies may still land, until the next load. */
  openFor(process) {
    const { time, chance } = this;
    const wait = (ms) => new Promise((resolve) => process.after(ms, resolve));
    const [rows, fence] = [this.rows, () => this.#epoch++];
    return {
      async *load() {
        fence();
        await wait(1 + chance.upTo(50));
        yield [...rows.values()];
      },
      commit: async (writes) => {
        if (this.isFull) return wait(1).then(() => Promise.reject(new Error('the disk is full')));
        const [epoch, fails] = [this.#epoch, chance.percent(this.faultiness)];
        const landsInMs = chance.percent(3) ? chance.upTo(800) : chance.upTo(5);
        if (!fails || chance.percent(50)) time.after(landsInMs, () => epoch === this.#epoch && this.#write(writes));
        await wait(fails ? chance.upTo(2 * landsInMs) : landsInMs + 1);
        if (fails) throw new Error('the disk failed');
      },
    };
  }

  #write(writes) {
    for (const row of writes) {
      if (row.value === undefined) this.rows.delete(`${row.kind} ${row.key}`);
      else this.rows.set(`${row.kind} ${row.key}`, row);
    }
  }
}
