import { CELL_LINK_PATH, type FromCell, toCell } from '../api/link.js';
import { keepLinked } from '../client/dial.js';
import { reportClock } from '../client/report-clock.js';
import type { Target } from '../client/target.js';
import type { Clock } from '../platform/clock.js';
import { messageOf } from '../platform/errors.js';
import type { Logger } from '../platform/logger.js';
import type { Lookout } from './lookout.js';
import type { PrivateNetwork } from './network/private-network.js';
import type { Reconciler } from './reconciler.js';
import type { ServeStream } from './streams.js';
import { deferred } from './waiting.js';

const KNOWN_KINDS = new Set<unknown>(toCell.options.map(({ shape }) => shape.kind.value));

interface Wiring {
  reconciler: Reconciler;
  network?: PrivateNetwork;
  lookout?: Lookout;
  /** Resolves once a container has finished the calls of other services, or the time is up. */
  drained: (id: string, limitMs: number) => Promise<void>;
  serve: ServeStream;
  target: () => Target;
  clock: Clock;
  logger: Logger;
}

/** Joins the reconciler and the streams to whichever server is active. */
export function linkToServer(wiring: Wiring): { ready: Promise<void>; close: () => Promise<void> } {
  const { reconciler, network, lookout, drained, serve, target, clock, logger } = wiring;
  const dialling = new AbortController();
  const ready = deferred();
  ready.promise.catch(() => {});
  let welcomed = false;

  // The cell dials every second, and one line for each kind of trouble is enough.
  const said = new Set<string>();
  const warnOnce = (message: string): void => {
    if (!said.has(message) && said.size < 100) logger.warn({}, message);
    if (said.size < 100) said.add(message);
  };

  function receive(raw: unknown): void {
    // A newer server may send kinds that this cell can do without.
    if (!KNOWN_KINDS.has((raw as { kind?: unknown } | null)?.kind)) return;
    const message = toCell.parse(raw);
    if (message.kind === 'welcome') {
      if (said.size > 0) logger.info({}, 'linked to the server');
      said.clear();
      welcomed = true;
      lookout?.welcomed();
      reconciler.rank(message.stopRanks ?? {});
      ready.resolve();
    } else if (message.kind === 'refused') {
      const text = `the server refused this cell: ${message.reason}`;
      if (!message.final) return warnOnce(text);
      if (welcomed) logger.error({}, text);
      ready.reject(new Error(text));
      dialling.abort();
    } else if (message.kind === 'lookout') {
      lookout?.assign(message.duty);
    } else if (message.kind === 'network') {
      network?.receive(message);
    } else if (message.kind === 'stop' && message.drainMs) {
      void drained(message.id, message.drainMs).then(() => reconciler.obey(message));
    } else {
      reconciler.obey(message);
    }
  }

  const ended = keepLinked<FromCell>({
    target,
    path: CELL_LINK_PATH,
    clock,
    signal: dialling.signal,
    connected(link) {
      reconciler.linked((message) => link.send(message));
      network?.linked((report) => link.send(report));
      const stopReportingClock = reportClock(link, clock);
      return {
        message: receive,
        stream: serve,
        closed(reason) {
          stopReportingClock();
          reconciler.unlinked();
          lookout?.unlinked(reason);
          if (!dialling.signal.aborted) warnOnce(`lost the link to the server: ${reason}. Workloads run on.`);
        },
      };
    },
    failed(url, cause) {
      lookout?.unlinked(`${url}: ${cause}`);
      warnOnce(`cannot reach the server at ${url}: ${cause.replace(/\.$/, '')}. Trying again.`);
    },
  }).catch((error: unknown) => {
    logger.error({}, `stopped dialling the server: ${messageOf(error)}`);
    ready.reject(error);
  });

  return {
    ready: ready.promise,
    close() {
      dialling.abort();
      return ended;
    },
  };
}
