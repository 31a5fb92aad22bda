// Bugs that the simulator's checks must find. Each names the faults that bring it out, so that few seeds are needed.
import { vi } from 'vitest';
import { Reconciler } from '../../src/cell/reconciler.js';
import { VolumeAgent } from '../../src/cell/volumes/agent.js';
import * as buildPhases from '../../src/core/apps/builds/phases.js';
import { cellConditions } from '../../src/core/cells/conditions.js';
import { cellBlocks } from '../../src/core/cells/network.js';
import * as orders from '../../src/core/certificates/orders.js';
import { hostCertificates } from '../../src/core/certificates/records.js';
import { NetworkFeed } from '../../src/core/network/feed.js';
import { Bidder } from '../../src/core/placement/bidder.js';
import * as buildInputs from '../../src/manifest/build-workloads.js';
import { CommitLoop } from '../../src/server/engine/commit-loop.js';
import { Routers } from '../../src/server/routers/routers.js';
import { BlobFolder } from './builds.js';

const obeyAboutVolumes = VolumeAgent.prototype.obey;
const { advanceBuild } = buildPhases;
const { takeUpdates } = NetworkFeed.prototype;
const obey = Reconciler.prototype.obey;
const linked = Reconciler.prototype.linked;

/** Has a table store something else than a decision gave it. */
function spoil(table, change) {
  const { put } = table;
  vi.spyOn(table, 'put').mockImplementation((state, key, after) => put.call(table, state, key, after && change(after)));
}

export const PLANTED_BUGS = [
  {
    bug: 'the server answers before it has committed',
    plant: () => vi.spyOn(CommitLoop.prototype, 'settled').mockResolvedValue(),
    faults: ['killServer', 'failCommits'],
    found: /acknowledged write|do not replay/,
  },
  {
    bug: 'placement ignores what a cell already holds',
    plant: () => vi.spyOn(Bidder.prototype, 'hasRoomFor').mockReturnValue(true),
    found: /given more than it has/,
  },
  {
    bug: 'a cell drops a start mark before the completion is committed',
    plant: () =>
      vi.spyOn(Reconciler.prototype, 'linked').mockImplementation(function (send) {
        linked.call(this, (message) => {
          send(message);
          if (message.report?.state === 'completed') obey.call(this, { kind: 'forget', id: message.report.id });
        });
      }),
    faults: ['killServer', 'failCommits'],
    found: /started twice/,
  },
  {
    bug: 'placement ignores that a cell is full',
    plant() {
      vi.spyOn(cellConditions, 'get').mockReturnValue(undefined);
      vi.spyOn(cellConditions, 'put').mockImplementation(function (state, key, after) {
        return { kind: 'document', table: this, key, before: this.all(state).get(key), after };
      });
    },
    faults: ['fillCellDisk'],
    found: /is known to be full/,
  },
  {
    bug: "a cell's full disk counts against the app",
    plant: () =>
      vi.spyOn(Reconciler.prototype, 'linked').mockImplementation(function (send) {
        linked.call(this, (message) => send(JSON.parse(JSON.stringify(message).replaceAll('"cellFault"', '"other"'))));
      }),
    faults: ['fillCellDisk'],
    found: /blamed for a full disk/,
  },
  {
    bug: 'a revision takes the build of another source',
    plant: () => vi.spyOn(buildInputs, 'inputsOf').mockReturnValue([]),
    found: /without a stored build/,
  },
  {
    bug: 'a build is done before the server has its files',
    plant: () => vi.spyOn(BlobFolder.prototype, 'has').mockReturnValue(true),
    found: /the server lacks its files/,
  },
  {
    bug: 'a build that was cut short is never begun again',
    plant: () =>
      vi
        .spyOn(buildPhases, 'advanceBuild')
        .mockImplementation((state, build, context) =>
          build.phase === 'queued' && build.attempts > 0 ? undefined : advanceBuild(state, build, context),
        ),
    faults: ['powerOff', 'partition'],
    found: /is still queued/,
  },
  {
    bug: 'the server deletes no files of builds',
    plant: () => vi.spyOn(BlobFolder.prototype, 'keepOnly').mockResolvedValue(),
    found: /a file that no build needs/,
  },
  {
    bug: 'cells share blocks of addresses',
    plant: () => spoil(cellBlocks, ({ position }) => ({ position: position % 4 })),
    found: /the same address/,
  },
  {
    bug: 'cells are not told of services that have gone',
    plant: () =>
      vi.spyOn(NetworkFeed.prototype, 'takeUpdates').mockImplementation(function () {
        const isKept = ({ of, value }) => of !== 'service' || value;
        return takeUpdates
          .call(this)
          .map(([id, update]) => [id, { ...update, entries: update.entries.filter(isKept) }]);
      }),
    found: /wrong view of the network/,
  },
  {
    bug: "a stop does not wait for the cells' confirmations",
    plant: () => vi.spyOn(NetworkFeed.prototype, 'mayUse').mockReturnValue(false),
    found: /is stopped while cell-/,
  },
  {
    bug: "a stop does not wait for the routers' confirmations",
    plant: () => vi.spyOn(Routers.prototype, 'released').mockReturnValue(undefined),
    faults: ['cutOffRouter'],
    found: /is stopped while router-/,
  },
  {
    bug: 'the CA is asked before the routers have the challenge',
    plant: () => vi.spyOn(Routers.prototype, 'allHold').mockReturnValue(true),
    faults: ['cutOffRouter'],
    found: /before router-. had the challenge/,
  },
  {
    bug: 'a certificate is renewed at once',
    plant: () => vi.spyOn(orders, 'renewalAtNs').mockReturnValue(0n),
    found: /while its certificate is new/,
  },
  {
    bug: 'an order that got no verdict is forgotten',
    plant: () =>
      spoil(hostCertificates, (record) => ({
        ...record,
        failure: record.failure && { ...record.failure, unfinished: undefined },
      })),
    faults: ['breakCa'],
    found: /a second order/,
  },
  {
    bug: 'an order that failed is never tried again',
    plant: () => vi.spyOn(orders, 'retryAtNs').mockImplementation(({ failure }, nowNs) => (failure ? 2n * nowNs : 0n)),
    faults: ['breakCa'],
    found: /has no certificate|has not ended/,
  },
  {
    bug: 'a cell keeps its copy of a volume that has moved',
    plant: () =>
      vi.spyOn(VolumeAgent.prototype, 'obey').mockImplementation(function (given) {
        obeyAboutVolumes.call(this, { ...given, outdated: [] });
      }),
    found: /not just its home has the volume/,
  },
];
