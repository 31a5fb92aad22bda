import type { FromRouter, RouterCondition } from '../api/routing/link.js';
import { TRAFFIC_REPORT_MS } from '../api/routing/traffic.js';
import { reportClock } from '../client/report-clock.js';
import { readTakenPorts, watchTakenPorts } from '../client/watch-ports.js';
import { type CancelTimer, type Clock, every } from '../platform/clock.js';
import type { Link } from '../platform/link/link.js';
import type { RouterStats } from './stats.js';

/** The first change is told at once, and later ones together after this long. */
const PAUSE_MS = 250;
/** Of each list in one report. */
const MAX_REPORTED = 10_000;

/** Tells the server what is wrong at this router, in reports that replace each other, and what traffic it has. */
export class Reporter {
  #link: Link<FromRouter> | undefined;
  #stopClock: CancelTimer | undefined;
  #stopTraffic: CancelTimer | undefined;
  #stopPorts: CancelTimer | undefined;
  #takenPorts: number[] = [];
  #cancelPause: CancelTimer | undefined;
  #isDue = false;

  constructor(private readonly parts: { clock: Clock; stats: RouterStats; condition: () => RouterCondition }) {}

  /** So that the first report has them: the server may give out a port at once. */
  async lookAtPorts(): Promise<void> {
    this.#takenPorts = await readTakenPorts();
  }

  /** Only for a server that has asked for reports: the first release ends a link over a message that it does not know. */
  linked(link: Link<FromRouter>): void {
    if (this.#link === link) return;
    this.#link = link;
    const { clock, stats } = this.parts;
    this.#stopClock = reportClock(link, clock);
    // Requests from the time without a server would count as those of this moment.
    stats.takeTraffic();
    this.#stopTraffic = every(clock, TRAFFIC_REPORT_MS, () => {
      const counts = stats.takeTraffic();
      if (counts.length > 0) link.send({ kind: 'traffic', counts });
    });
    const note = (ports: number[]): void => {
      this.#takenPorts = ports;
      this.changed();
    };
    this.#stopPorts = watchTakenPorts(clock, note, this.#takenPorts);
    this.changed();
  }

  unlinked(): void {
    this.#stopClock?.();
    this.#stopTraffic?.();
    this.#stopPorts?.();
    this.#cancelPause?.();
    this.#link = this.#cancelPause = undefined;
  }

  changed(): void {
    this.#isDue = true;
    if (!this.#link || this.#cancelPause) return;
    this.#isDue = false;
    const { unreachable, ports } = this.parts.condition();
    this.#link.send({
      kind: 'condition',
      unreachable: unreachable.slice(0, MAX_REPORTED),
      ports: ports.slice(0, MAX_REPORTED),
      takenPorts: this.#takenPorts,
    });
    this.#cancelPause = this.parts.clock.after(PAUSE_MS, () => {
      this.#cancelPause = undefined;
      if (this.#isDue) this.changed();
    });
  }
}
