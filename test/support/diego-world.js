import { acquire, expire } from '../../src/core/diego/locket.js';
import { diegoControllers } from '../../src/core/diego/service.js';
import { startInstance } from '../../src/core/lrps/instances.js';
import { listProblems } from '../../src/core/problems/list.js';
import { create } from '../../src/model/messages.js';
import { World } from './world.js';

export const FS = { rootFs: 'preloaded:fs' };
export const WEB = { processGuid: 'web', index: 0, domain: 'test' };
const OFFERS = [{ name: 'preloaded', properties: ['fs@1.2.3'] }, { name: 'docker' }];

/** A world whose server serves Locket, and in which the test plays the reps. */
export class Diego extends World {
  constructor({ reps = ['r1'], auctioneer = true, ...options } = {}) {
    super({ ...options, forDiego: diegoControllers(auctioneer) });
    for (const id of reps) this.register(id);
  }

  failOver() {
    this.reload({ forDiego: diegoControllers(true) });
    this.pass(0);
  }

  lock(claim) {
    const whole = { type: 'lock', owner: 'one', value: '', ttlSeconds: 15, ...claim };
    return this.decide((state, context) => acquire(state, whole, context));
  }

  register(id, fields) {
    const presence = { cell_id: id, rep_url: `https://${id}`, rootfs_provider_list: OFFERS, ...fields };
    return this.lock({ key: id, type: 'presence', value: JSON.stringify(presence) });
  }

  expire(id) {
    this.decide((state) => expire(state, id));
  }

  run(cellId, fields) {
    const running = {
      netInfo: create('ActualLRPNetInfo'),
      internalRoutes: [],
      metricTags: {},
      routable: true,
      availabilityZone: '',
      ...fields,
    };
    return this.decide((state, context) =>
      startInstance(state, WEB, { cellId, instanceGuid: `on-${cellId}` }, running, context),
    );
  }

  /** What was sent since the last call. */
  sent() {
    return this.effects.splice(0).flatMap(({ kind, work, url, path }) => {
      if (kind === 'auction') return `auction ${work}`;
      return kind === 'call-rep' ? url + path : [];
    });
  }

  problems() {
    return listProblems(this.state, {}).problems.map(({ type }) => type);
  }
}

export function runningOnRep(options) {
  const world = new Diego(options);
  world.desire('web', FS);
  world.run('r1');
  world.sent();
  return world;
}
