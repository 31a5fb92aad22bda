import { Heap } from '../../src/core/heap.js';

const START_NS = 1_800_000_000_000_000_000n;
const STEPS_A_TURN = 200;

/** The only source of chance in a simulation, so that a seed replays it. */
export class Chance {
  #state;

  constructor(seed) {
    this.#state = seed >>> 0;
  }

  /** From 0 up to 1. A Weyl sequence, scrambled by two rounds of multiplying and shifting. */
  next() {
    this.#state = (this.#state + 0x9e3779b9) >>> 0;
    let bits = Math.imul(this.#state ^ (this.#state >>> 16), 0x21f0aaad);
    bits = Math.imul(bits ^ (bits >>> 15), 0x735a2d97);
    return ((bits ^ (bits >>> 15)) >>> 0) / 2 ** 32;
  }

  upTo = (most) => Math.floor(this.next() * (most + 1));
  percent = (odds) => this.next() * 100 < odds;
  among = (items) => items[this.upTo(items.length - 1)];
}

/** Simulated time. Events run in the order of their times, and in the order of their making among equals. */
export class Time {
  nowMs = 0;
  #made = 0;
  #events = new Heap(({ rank }) => rank);

  after(delayMs, run) {
    const atMs = this.nowMs + Math.max(0, Math.ceil(delayMs));
    const event = { atMs, run, rank: atMs * 2 ** 24 + (this.#made++ % 2 ** 24) };
    this.#events.push(event);
    return () => void (event.run = undefined);
  }

  /** Resolves to whether `done` became true in time. */
  async runFor(durationMs, done = () => false) {
    const endMs = this.nowMs + durationMs;
    let [isNewSecond, outcome] = [false];
    const step = () => {
      if (outcome !== undefined) return;
      if (isNewSecond && done()) return void (outcome = true);
      const event = this.#nextUntil(endMs);
      const atMs = event?.atMs ?? endMs;
      isNewSecond = Math.floor(atMs / 1000) > Math.floor(this.nowMs / 1000);
      this.nowMs = atMs;
      if (event) event.run();
      else outcome = done();
    };
    // Node settles all promises between two immediates, and a turn of its loop costs more than most events do.
    while (outcome === undefined) {
      for (let steps = 0; steps < STEPS_A_TURN; steps++) setImmediate(step);
      await new Promise(setImmediate);
    }
    return outcome;
  }

  #nextUntil(endMs) {
    while (this.#events.peek()?.atMs <= endMs) {
      const event = this.#events.pop();
      if (event.run) return event;
    }
    return undefined;
  }
}

/** One process's life: after `kill` none of its timers run, and while it is frozen they wait. */
export class Process {
  alive = true;
  #frozenUntilMs = 0;
  #readings = 0n;

  constructor(time, wallClock = { offsetMs: 0 }) {
    this.time = time;
    this.clock = {
      nowNs: () => START_NS + BigInt(time.nowMs + wallClock.offsetMs) * 1_000_000n + (this.#readings++ % 1_000_000n),
      monotonicMs: () => time.nowMs,
      after: (delayMs, run) => this.after(delayMs, run),
    };
  }

  after(delayMs, run) {
    const wake = () => {
      if (this.alive && this.time.nowMs < this.#frozenUntilMs)
        cancel = this.time.after(this.#frozenUntilMs - this.time.nowMs, wake);
      else if (this.alive) run();
    };
    let cancel = this.time.after(delayMs, wake);
    return () => cancel();
  }

  freeze(durationMs) {
    this.#frozenUntilMs = Math.max(this.#frozenUntilMs, this.time.nowMs + durationMs);
  }

  kill() {
    this.alive = false;
  }
}
