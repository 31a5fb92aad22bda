// Instances that crash, that cannot be reached, or that are simply not there yet.
import { count } from '../../../api/format.js';
import { apps } from '../../apps/records.js';
import { placementErrorOf } from '../../apps/rollout/waits.js';
import { failingRequests } from '../../routing/failing-requests.js';
import { reaches } from '../../routing/reach.js';
import type { State } from '../../state/state.js';
import { isoTime } from '../../time.js';
import type { Finding, MakeCheck } from '../check.js';
import { type Crashes, CrashHistory } from '../crash-history.js';
import { lrpsChangedBy, type LrpStanding, standingOf } from './lrp.js';

function crashing({ about, label, healthy, wanted, own }: LrpStanding, crashes: Crashes): Finding {
  const what = crashes.looping.size > 0 ? 'is crashing' : 'crashed';
  const undo = own && own.revision > 1 ? `, or go back with \`skep rollback ${about.app}\`` : '';
  return {
    ...about,
    // Between its attempts a loop looks well, and that must not change how bad it is.
    ...(crashes.looping.size >= wanted && { severity: 'critical' }),
    type: 'crashing',
    message: `${what}; ${healthy} of ${wanted} running`,
    since: isoTime(crashes.firstNs),
    ...crashes.last,
    remedy: own ? `Read \`skep logs ${label}\`, and apply a fix${undo}.` : `See \`skep why ${label}\`.`,
    alert: crashes.looping.size > 0 ? 'if-it-lasts' : 'if-it-lasts-long',
  };
}

function* outOfReach(state: State, { processGuid, about, wanted, own }: LrpStanding): Generator<Finding> {
  const { cutOff = 0, cellIds = [], refusing = 0, refusal } = reaches.get(state, processGuid) ?? {};
  const share = (number: number): string => `${Math.min(number, wanted)} of ${count(wanted, 'instance')}`;
  if (cutOff > 0) {
    const cells = `${cellIds.length > 1 ? 'cells' : 'cell'} ${cellIds.join(', ')}`;
    yield {
      ...about,
      type: 'instances-unreachable',
      message: `has ${share(cutOff)} on ${cellIds.length > 1 ? 'cells that are' : 'a cell that is'} not connected`,
      cause: `The server has no link to the ${cells}, so it cannot tell what runs there.`,
      remedy: own?.hasVolumes
        ? `Bring the ${cells} back: the volumes are there. \`skep volume restore\` starts it elsewhere from a backup. If the machine is gone for good, \`skep machines remove\` does that and forgets the machine.`
        : `Bring the ${cells} back. Once a cell counts as lost, skep replaces its instances where there is room.`,
    };
  }
  if (refusal) {
    yield {
      ...about,
      type: 'instances-unroutable',
      message: `has ${share(refusing)} that a router cannot connect to`,
      cause: `The router ${refusal.routerName} cannot connect to ${refusal.address}: ${refusal.cause}.`,
      remedy:
        "Check that the app listens on $PORT at its cell's address, that the cell's `--address` is one that routers can reach, and that no firewall stands between them. One on the cell's machine must let forwarded packets reach containers: `skep doctor` there prints the rules.",
    };
  }
}

function* failing(state: State, { processGuid, about, label, healthy }: LrpStanding): Generator<Finding> {
  if (healthy === 0 || !failingRequests.get(state, processGuid)) return;
  yield {
    ...about,
    type: 'requests-failing',
    severity: 'critical',
    message: 'fails nearly every request',
    cause:
      'Its instances pass their checks, but the routers answer 90% or more of its requests with status 500 or above.',
    remedy: `Read \`skep logs ${label}\`, and check what it depends on.`,
  };
}

/** What is left when nothing else explains why a live service lacks instances. */
function* missing(
  state: State,
  { processGuid, about, label, healthy, wanted, own, others }: LrpStanding,
): Generator<Finding> {
  if (own?.role !== 'serving' || others.some(({ role }) => role === 'incoming')) return;
  if (healthy >= own.instances || placementErrorOf(state, own)) return;
  const { RUNNING, routable } = state.process(processGuid).tally;
  const isComing = RUNNING <= routable || wanted < own.instances;
  yield {
    ...about,
    type: 'instances-missing',
    message: `has ${healthy} of ${count(own.instances, 'instance')} healthy`,
    cause: isComing
      ? 'The others have not started and passed their check yet.'
      : 'The others run, but take no traffic.',
    remedy: `If this lasts, read \`skep logs ${label}\` and \`skep why ${label}\`.`,
    alert: isComing ? 'if-it-lasts-long' : 'if-it-lasts',
  };
}

export const instanceCheck: MakeCheck = (loaded) => {
  const history = new CrashHistory(loaded);
  const ofApps = [...apps.all(loaded).values()].flatMap(({ lrps }) => lrps.map(({ processGuid }) => processGuid));
  return {
    subjects: [...ofApps, ...history.processGuids],
    notice(change, state, review) {
      if (change.kind === 'task') return;
      if (change.kind === 'document') {
        return reaches.owns(change) || failingRequests.owns(change)
          ? review(change.key)
          : lrpsChangedBy(change).forEach(review);
      }
      if (change.kind === 'slot') history.notice(change);
      const { processGuid } = change.kind === 'slot' ? change : (change.after ?? change.before)!;
      if (processGuid.includes('__') || history.has(processGuid) || reaches.get(state, processGuid))
        review(processGuid);
    },
    find(state, processGuid, look) {
      const [lrp, crashes] = [standingOf(state, processGuid), history.current(processGuid, look.nowNs)];
      const found = lrp.wanted > 0 ? [...(crashes ? [crashing(lrp, crashes)] : []), ...outOfReach(state, lrp)] : [];
      if (crashes?.down.size === 0) look.againAt(crashes.provenAtNs);
      return found.length > 0 ? found : [...failing(state, lrp), ...missing(state, lrp)];
    },
  };
};
