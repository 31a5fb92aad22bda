import { autoscale, instancesToMeasure } from '../../core/apps/deploy/autoscaling.js';
import { SAMPLE_INTERVAL_MS } from '../../core/apps/scaling/autoscale.js';
import { messageOf } from '../../platform/errors.js';
import type { ServerParts } from '../parts.js';
import { everyWhileServing } from '../while-serving.js';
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
  const { engine, logger } = parts;
  const missed = (error: unknown): void => {
    if (engine.isServing) logger.warn({ cause: messageOf(error) }, 'could not scale by CPU use');
  };
  everyWhileServing(parts, SAMPLE_INTERVAL_MS, () => void sample(parts).catch(missed));
}
