import type { MakeController } from '../../core/controller.js';
import type { Clock } from '../../platform/clock.js';
import { counter, Durations, histogram, type Labels } from '../../platform/metrics/exposition.js';
import type { Store } from '../../store/store.js';
import type { EngineParts } from '../engine/engine.js';
import type { Route } from '../http/route.js';

interface RouteFigures {
  readonly labels: Labels;
  readonly durations: Durations;
  readonly statuses: Map<number, number>;
}

/** Wraps the server's parts to time them, so that they need not know. */
export class Timings {
  readonly convergence = new Durations();
  readonly placement = new Durations();
  readonly #commits = new Durations();
  readonly #routes: RouteFigures[] = [];
  #failedCommits = 0;
  #rows = 0;

  constructor(private readonly clock: Clock) {}

  /** A route has figures from its first request on. */
  ofRoute(route: Route): Route {
    const { clock } = this;
    const labels = { method: route.method, route: route.path };
    let figures: RouteFigures | undefined;
    const record = (status: number, durationMs: number | undefined): void => {
      if (!figures) this.#routes.push((figures = { labels, durations: new Durations(), statuses: new Map() }));
      figures.statuses.set(status, (figures.statuses.get(status) ?? 0) + 1);
      if (durationMs !== undefined) figures.durations.addMs(durationMs);
    };
    return {
      ...route,
      handle(call) {
        const [{ response }, startMs] = [call, clock.monotonicMs()];
        response.on('close', () =>
          record(
            response.headersSent ? response.statusCode : 499,
            route.isStream ? undefined : clock.monotonicMs() - startMs,
          ),
        );
        return route.handle(call);
      },
    };
  }

  ofStore(store: Store): EngineParts['store'] {
    const commit: Store['commit'] = async (writes) => {
      const startMs = this.clock.monotonicMs();
      try {
        await store.commit(writes);
      } catch (error) {
        this.#failedCommits++;
        throw error;
      }
      this.#commits.addMs(this.clock.monotonicMs() - startMs);
      this.#rows += writes.length;
    };
    return { election: store.election, load: () => store.load(), catchUp: store.catchUp, commit };
  }

  /** Only the steps that decide something count. */
  ofPlacement(make: MakeController): MakeController {
    return (...first) => {
      const controller = make(...first);
      return {
        queue: controller.queue,
        notice: (change, state) => controller.notice(change, state),
        dueAtNs: () => controller.dueAtNs?.(),
        step: (state, context) => {
          const startMs = this.clock.monotonicMs();
          const decision = controller.step(state, context);
          if (decision) this.placement.addMs(this.clock.monotonicMs() - startMs);
          return decision;
        },
      };
    };
  }

  metrics(): string[] {
    const timed = this.#routes.filter(({ durations }) => durations.sum > 0);
    return [
      counter(
        'server_requests_total',
        'Requests that reached their route. 499 is a client that left first.',
        this.#routes.flatMap(({ labels, statuses }) =>
          [...statuses].map(([status, count]) => [{ ...labels, status }, count] as const),
        ),
      ),
      histogram(
        'server_request_duration_seconds',
        'Until a response has been sent. Streams are left out.',
        timed.map(({ labels, durations }) => [labels, durations]),
      ),
      histogram('commit_duration_seconds', 'Until the store has synced a commit.', this.#commits),
      counter('commit_failures_total', 'Commits that failed, each followed by a reload.', this.#failedCommits),
      counter('commit_rows_total', 'Rows written or deleted.', this.#rows),
      histogram('placement_duration_seconds', 'One round of placing waiting work.', this.placement),
      histogram('convergence_duration_seconds', 'One convergence pass, with its commits.', this.convergence),
    ];
  }
}
