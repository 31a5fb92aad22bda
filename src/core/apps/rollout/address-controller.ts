import { same } from '../../../manifest/manifest.js';
import { cells } from '../../cells/cells.js';
import type { Controller } from '../../controller.js';
import { accept, type Change, type Context, type Decision, together } from '../../decision.js';
import { holds, isHeld } from '../../hold/hold.js';
import { volumeHomes } from '../../placement/volumes.js';
import { healthyIn, reaches } from '../../routing/reach.js';
import { routers } from '../../routing/routers.js';
import type { State } from '../../state/state.js';
import { WorkQueue } from '../../work-queue.js';
import { beginDeploy } from '../deploy/begin.js';
import { withCurrentInstances } from '../deploy/instances.js';
import { ownerOf } from '../process-guids.js';
import { type App, apps, contentOf, goalOf, revisionIn, valuesOf } from '../records.js';
import { onlySecrets } from '../secrets/secrets.js';
import {
  addressesGivenTo,
  givenAddresses,
  givenAddressesOf,
  hasOldAddress,
  movesIn,
} from '../values/given-addresses.js';

function record(state: State, name: string, app: App | undefined): Change[] {
  const wanted = new Map(app?.lrps.map((lrp) => [lrp.processGuid, addressesGivenTo(state, app, lrp)]));
  return [...new Set([...givenAddressesOf(state, name).keys(), ...wanted.keys()])]
    .map((processGuid) => givenAddresses.put(state, processGuid, wanted.get(processGuid)))
    .filter(({ before, after }) => !same(before, after));
}

/** A client that cannot start without the service would fail the deploy, so that waits until the service is up. */
function isReady(state: State, app: App, service: string): boolean {
  const goal = goalOf(app.lrps, service);
  return !goal?.instances || healthyIn(state, goal.processGuid) > 0 || hasOldAddress(state, goal);
}

function roll(state: State, app: App, context: Context): Decision | undefined {
  const live = revisionIn(app, 'live');
  const due = [...givenAddressesOf(state, app.name)].filter(([, { moves, rolled }]) => moves.length > 0 && !rolled);
  if (due.length === 0 || !live || app.deploy || isHeld(state)) return undefined;
  if (!due.every(([, { moves }]) => moves.every(({ service }) => isReady(state, app, service)))) return undefined;
  const marked = accept(due.map(([guid, given]) => givenAddresses.put(state, guid, { ...given, rolled: true })));
  const content = withCurrentInstances(app, contentOf(state, app, live));
  const secrets = onlySecrets(valuesOf(state, app, live.number));
  const deploy = beginDeploy(state, app, { content, secrets, jobs: 'skip', cause: movesIn(state, app) }, context);
  return deploy.ok ? together([marked, deploy]) : marked;
}

/** Records which hosts instances are given, and deploys them again when one of those services has moved. */
export class AddressController implements Controller {
  readonly queue = new WorkQueue('addresses');

  constructor(state: State) {
    this.queue.addAll(apps.all(state).keys());
  }

  notice(change: Change, state: State): void {
    if (change.kind === 'slot') this.#lookAtOwner(state, change.processGuid);
    else if (apps.owns(change)) this.queue.add(change.key);
    else if (reaches.owns(change) || givenAddresses.owns(change)) this.#lookAtOwner(state, change.key);
    else if (routers.owns(change) || volumeHomes.owns(change) || holds.owns(change)) this.#lookAtAll(state);
    else if (cells.owns(change) && change.before?.description.address !== change.after?.description.address)
      this.#lookAtAll(state);
  }

  step(state: State, context: Context): Decision | undefined {
    return this.queue.decideNext(context, (name) => {
      const app = apps.get(state, name);
      const changes = record(state, name, app);
      return changes.length > 0 ? accept(changes) : app && roll(state, app, context);
    });
  }

  #lookAtOwner(state: State, processGuid: string): void {
    const app = ownerOf(processGuid)?.app;
    if (app !== undefined && givenAddressesOf(state, app).size > 0) this.queue.add(app);
  }

  #lookAtAll(state: State): void {
    for (const processGuid of givenAddresses.all(state).keys()) this.queue.add(ownerOf(processGuid)!.app);
  }
}
