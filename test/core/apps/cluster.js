// Apps on several cells, with every controller of a server.
import { applyManifest } from '../../../src/core/apps/apply.js';
import { planManifest } from '../../../src/core/apps/plan.js';
import { apps } from '../../../src/core/apps/records.js';
import { statusOf } from '../../../src/core/apps/status.js';
import { registerRouter } from '../../../src/core/routing/routers.js';
import { World } from '../../support/world.js';
import { definitionIn, manifestOf } from './world.js';

export class Cluster extends World {
  constructor(cells = { a: {}, b: {} }) {
    super();
    for (const [id, fields] of Object.entries(cells)) this.join(id, fields);
  }

  joinRouter() {
    const router = { name: 'r', internalHost: '10.0.0.5', httpPort: 80 };
    this.decide((state, context) => registerRouter(state, router, context));
  }

  apply(fields) {
    this.pass(0.001);
    const decision = this.decide((state, context) => applyManifest(state, manifestOf(fields), context));
    return decision.ok ? decision.value : decision.error;
  }

  plan(fields) {
    return planManifest(this.state, manifestOf(fields), this.context);
  }

  status() {
    return statusOf(this.state, apps.get(this.state, 'shop'), 10);
  }

  /** The last definition of this service or job that a cell was told to run. */
  orderOf(name) {
    const runs = this.effects.filter(({ order }) => order?.kind === 'run').map(({ order }) => definitionIn(order));
    return runs.findLast(({ policy }) => policy.owner.name === name);
  }

  /** Obeys one order at a time, and gives the fewest instances that served and the most that were meant to run. */
  obeyWatching() {
    let [fewest, most] = [Infinity, 0];
    for (;;) {
      fewest = Math.min(fewest, this.copies().filter(({ routable }) => routable).length);
      most = Math.max(most, this.copies().filter(({ cellId, stopping }) => cellId && !stopping).length);
      const next =
        this.copies().find(({ stopping }) => stopping) ?? this.copies().find(({ state }) => state === 'CLAIMED');
      if (!next) return { fewest, most };
      this.report(next, next.stopping ? 'completed' : 'running', next.stopping ? { stopped: true } : {});
    }
  }
}
