import { autoscale, instancesToMeasure } from '../../core/apps/deploy/autoscaling.js';
import { SAMPLE_INTERVAL_MS } from '../../core/apps/scaling/autoscale.js';
import { type CancelTimer, every } from '../../platform/clock.js';
import type { ServerParts } from '../parts.js';
import { measure } from './measure.js';

async function sample(parts: ServerParts): Promise<void> {
  const { engine } = parts;
  const byApp = await engine.read((state, { nowNs }) => instancesToMeasure(state, nowNs));
  const { instances } = await measure(
    parts,
    [...byApp.values()]
      .flat()
      .map(({ instanceGuid: id, processGuid, index, cellId }) => ({ id, processGuid, index, cellId })),
  );
  const figures = new Map(instances.map(({ id, now }) => [id, now.cpu]));
  for (const app of byApp.keys()) engine.submit((state, context) => autoscale(state, { app, figures }, context));
}

/** While this server is active, it asks the cells for the CPU use of the services that scale by it. */
export function runAutoscaler(parts: ServerParts): void {
  const { engine, clock, logger } = parts;
  let stop: CancelTimer | undefined;
  const missed = (error: unknown): void => {
    if (engine.isServing) logger.warn({ err: error }, 'could not scale by CPU use');
  };
  engine.listen({
    serving: () => (stop = every(clock, SAMPLE_INTERVAL_MS, () => void sample(parts).catch(missed))),
    interrupted: () => stop?.(),
  });
}
