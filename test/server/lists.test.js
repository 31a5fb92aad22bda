import fc from 'fast-check';
import { expect, test } from 'vitest';
import { desireLrp, removeLrp } from '../../src/core/lrps/desired.js';
import { claimInstance } from '../../src/core/lrps/instances.js';
import { packMessage, unpack } from '../../src/core/state/bytes.js';
import { routingInfoOf, schedulingInfoOf } from '../../src/model/desired-lrps.js';
import { decode } from '../../src/model/messages.js';
import { DesiredLRPSchema } from '../../src/model/schemas.js';
import { desiredLrpView } from '../../src/model/views.js';
import { instanceListRoutes } from '../../src/server/bbs/instance-lists.js';
import { RECORDS_IN_A_TURN } from '../../src/server/bbs/rpc.js';
import { desiredBytes, routingInfoBytes, schedulingInfoBytes } from '../../src/server/bbs/views.js';
import { partialMessage, SEED } from '../model/arbitraries.js';
import { anLrp, World } from '../support/world.js';

test('a view made from part of an LRP says what one made from all of it says', () => {
  const metrics = fc.record({
    metricsGuid: fc.constantFrom('', 'guid'),
    metricTags: fc.constantFrom({}, { source_id: { static: 'source' } }, { source_id: { dynamic: 1 } }, { other: {} }),
  });
  fc.assert(
    fc.property(partialMessage(DesiredLRPSchema, 2), metrics, (fields, tags) => {
      const record = { bytes: packMessage('DesiredLRP', { ...fields, ...tags }) };
      const lrp = decode('DesiredLRP', unpack(record.bytes));
      expect(schedulingInfoBytes(record)).toBe(packMessage('DesiredLRPSchedulingInfo', schedulingInfoOf(lrp)));
      expect(routingInfoBytes(record)).toBe(packMessage('DesiredLRP', routingInfoOf(lrp)));
      expect(decode('DesiredLRP', unpack(desiredBytes(record, 'r3')))).toEqual(desiredLrpView(lrp, 'r3'));
    }),
    { seed: SEED },
  );
});

test('a long list shows the moment of its request, and lets writes in meanwhile', async () => {
  const world = new World();
  const desire = (guid, instances) =>
    world.decide((state, context) => desireLrp(state, anLrp(guid, { instances }), context));
  desire('long', RECORDS_IN_A_TURN);
  desire('claimed', 1);
  desire('removed', 1);
  const holder = { instanceGuid: 'one', cellId: 'cell' };
  const writes = () => {
    world.decide((state, context) => claimInstance(state, { processGuid: 'claimed', index: 0 }, holder, context));
    world.decide((state, context) => removeLrp(state, 'removed', context));
    desire('new', 1);
  };
  const [route] = instanceListRoutes({ read: async (look) => look(world.state) });

  async function list() {
    let bytes = '';
    const response = { writeHead() {}, write: (piece) => Boolean((bytes += piece)), end: (piece) => (bytes += piece) };
    await route.handle({ request: { wholeBody: Buffer.alloc(0) }, response, identity: { role: 'admin' } });
    const { actualLrps } = decode('ActualLRPsResponse', unpack(bytes));
    return actualLrps.slice(RECORDS_IN_A_TURN).map(({ actualLrpKey, state }) => `${actualLrpKey.processGuid} ${state}`);
  }

  setImmediate(writes);
  expect(await list()).toEqual(['claimed UNCLAIMED', 'removed UNCLAIMED']);
  expect(await list()).toEqual(['claimed CLAIMED', 'new UNCLAIMED']);
});
