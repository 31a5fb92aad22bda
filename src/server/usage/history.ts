import type { HistoryPoint, InstanceUsage } from '../../api/usage.js';
import { type App, apps } from '../../core/apps/records.js';
import type { State } from '../../core/state/state.js';
import { msOf } from '../../core/time.js';
import type { ServerParts } from '../parts.js';
import type { Traffic } from '../routers/traffic.js';
import { everyWhileServing } from '../while-serving.js';
import { type Placed, placedInstances } from './instances.js';
import { measure } from './measure.js';
import { withPoint } from './points.js';

const SAMPLE_MS = 60_000;
const MAX_SERVICES = 1000;
const MEASURED_INSTANCES = 5;

interface Sampled {
  readonly app: string;
  readonly service: string;
  readonly instances: Placed[];
}

function instancesOf(state: State, app: App, service: string): Placed[] {
  const found: Placed[] = [];
  for (const { processGuid } of app.lrps.filter((lrp) => lrp.service === service)) {
    for (const instance of placedInstances(state, { processGuid })) {
      if (instance.running && found.push(instance) === MEASURED_INSTANCES) return found;
    }
  }
  return found;
}

function sampled(state: State): Sampled[] {
  const found: Sampled[] = [];
  for (const app of apps.all(state).values()) {
    for (const service of new Set(app.lrps.map((lrp) => lrp.service))) {
      if (found.push({ app: app.name, service, instances: instancesOf(state, app, service) }) === MAX_SERVICES)
        return found;
    }
  }
  return found;
}

function loadOf(instances: readonly InstanceUsage[]): Pick<HistoryPoint, 'cpu' | 'memoryBytes'> {
  const mean = (figure: 'cpu' | 'memoryBytes'): number =>
    instances.reduce((sum, { now }) => sum + now[figure], 0) / instances.length;
  return instances.length > 0 ? { cpu: mean('cpu'), memoryBytes: mean('memoryBytes') } : {};
}

/** Samples every service each minute while this server is active. It is in no store. */
export class ServiceHistories {
  /** By APP/SERVICE. */
  #points = new Map<string, HistoryPoint[]>();

  constructor(
    private readonly parts: ServerParts,
    private readonly traffic: Traffic,
  ) {
    // A sample that fails because the server has stopped serving is only a gap.
    everyWhileServing(parts, SAMPLE_MS, () => void this.#sample().catch(() => {}));
  }

  of(app: string, service: string): HistoryPoint[] {
    return this.#points.get(`${app}/${service}`) ?? [];
  }

  /** A service that has had no request all day gets no such figures. */
  #requestsOf(app: string, service: string): Partial<HistoryPoint> {
    const traffic = this.traffic.of(app).find((one) => one.service === service);
    if (!traffic?.requests) {
      const hadSome = this.of(app, service).some(({ requestsPerSecond }) => requestsPerSecond);
      return hadSome ? { requestsPerSecond: 0, errorsPerSecond: 0 } : {};
    }
    const { requests, errors, requestsPerSecond, p99Ms } = traffic;
    return { requestsPerSecond, errorsPerSecond: (requestsPerSecond * errors) / requests, p99Ms };
  }

  async #sample(): Promise<void> {
    const { engine, clock } = this.parts;
    const services = await engine.read(sampled);
    const { instances } = await measure(
      this.parts,
      services.flatMap((one) => one.instances),
    );
    const [byId, timeMs] = [new Map(instances.map((one) => [one.id, one])), msOf(clock.nowNs())];
    this.#points = new Map(
      services.map(({ app, service, instances: own }) => {
        const load = loadOf(own.flatMap(({ id }) => byId.get(id) ?? []));
        return [
          `${app}/${service}`,
          withPoint(this.of(app, service), { timeMs, samples: 1, ...load, ...this.#requestsOf(app, service) }),
        ];
      }),
    );
  }
}
