// What an apply would do. It changes nothing, and asks the auction that would place the work.
import type { Fit, Plan } from '../../../api/apps/apps.js';
import { type Manifest, same, type Service } from '../../../manifest/manifest.js';
import { lrpOf, taskOf } from '../../../manifest/workloads.js';
import type { Context } from '../../decision.js';
import { Auction } from '../../placement/auction.js';
import { type Needs, needsOf, NOTHING_RESERVED } from '../../state/needs.js';
import { copiesIn } from '../../state/records.js';
import type { State } from '../../state/state.js';
import { requestFor } from '../deploy/apply.js';
import { obstaclesTo, surgeOf } from '../deploy/begin.js';
import { differenceFromLive } from '../deploy/difference.js';
import { type App, goalOf, revisionIn, serviceOf } from '../records.js';

/** A rollout, played through on an auction. */
class Rehearsal {
  readonly #auction: Auction;
  /** An auction counts on cells only filling up, so after a release it must be made to look at them again. */
  #round = 0;

  constructor(private readonly state: State) {
    this.#auction = new Auction(state);
  }

  /** `replaces` tells whether the service's instances go, or are only joined by more. */
  service(app: App, service: Service, replaces: boolean): Fit {
    const { name, spec, instances } = service;
    const lrps = app.lrps.filter((lrp) => lrp.service === name);
    const placed = lrps
      .flatMap(({ processGuid }) => [...this.state.process(processGuid).slots.values()].flatMap(copiesIn))
      .filter(({ cellId }) => cellId);
    const old = replaces ? placed : [];
    const needed = replaces ? instances : Math.max(0, instances - placed.length);
    const needs = needsOf(lrpOf(spec, { app: app.name, name, revision: 0 }, '', instances));
    const surge = lrps.some(({ hasVolumes }) => hasVolumes) ? 0 : surgeOf(service);
    const releaseDownTo = (count: number): void => {
      while (old.length > Math.max(0, count)) {
        const { cellId, notes } = old.pop()!;
        this.#auction.bidders.find(({ cell }) => cell.id === cellId)?.release(notes?.reservation ?? NOTHING_RESERVED);
      }
    };
    const first = replaces && old.length > 0 ? Math.max(surge, service.rollout?.canaries ?? 0) : 0;
    for (let fitting = 0; fitting < needed; fitting++) {
      if (fitting >= first) releaseDownTo(instances + surge - fitting - 1);
      const obstacle = this.#place(`plan ${name}`, instances, needs);
      if (obstacle) return { name, needed, fitting, obstacle };
    }
    releaseDownTo(0);
    return { name, needed, fitting: needed };
  }

  job(name: string, needs: Needs): Fit {
    const obstacle = this.#auction.obstacleTo(needs);
    return { name, needed: 1, fitting: obstacle ? 0 : 1, obstacle };
  }

  #place(processGuid: string, instances: number, needs: Needs): string | undefined {
    const attempt = (): string | undefined => {
      const round = `${processGuid} ${this.#round}`;
      const placement = this.#auction.placeInstance({ processGuid: round, instances, needs: { ...needs, key: round } });
      return 'error' in placement ? placement.error : undefined;
    };
    if (attempt() === undefined) return undefined;
    this.#round++;
    return attempt();
  }
}

export function planManifest(state: State, manifest: Manifest, context: Context): Plan {
  const { app, request } = requestFor(state, manifest, context);
  const { content, secrets } = request;
  const changes = differenceFromLive(state, app, content, secrets);
  const changed = new Map(
    changes
      .filter(({ change }) => change !== 'unchanged' && change !== 'removed')
      .map(({ name, fields }) => [name, fields]),
  );
  const rehearsal = new Rehearsal(state);
  const jobs = content.jobs
    .filter(({ name }) => changed.has(name))
    .map(({ name, spec }) => rehearsal.job(name, needsOf(taskOf(spec, { app: app.name, name, revision: 0 }))));
  const services = content.services
    .filter(({ name }) => changed.has(name))
    .map((service) => {
      const goal = goalOf(app.lrps, service.name);
      const hasNewSecret = changed.get(service.name)!.some(({ key }) => key.startsWith('secrets.'));
      return rehearsal.service(
        app,
        service,
        !goal || hasNewSecret || !same(serviceOf(state, app, goal).spec, service.spec),
      );
    });
  const revision = revisionIn(app, 'live')?.number;
  return { app: app.name, revision, changes, fit: [...services, ...jobs], obstacles: obstaclesTo(state, app, request) };
}
