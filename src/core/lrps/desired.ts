import { applyUpdate } from '../../model/desired-lrps.js';
import { create } from '../../model/messages.js';
import { compactRoutes } from '../../model/route-values.js';
import type { DesiredLRP, DesiredLRPUpdate, ProtoRoutes } from '../../model/schemas.js';
import { isMissing } from '../cells/cells.js';
import { accept, type Context, type Decide, type Decision, inSlices, refuse, together } from '../decision.js';
import { refuseLong, refuseTooMany } from '../limits.js';
import { ALREADY_EXISTS, NOT_FOUND } from '../refusals.js';
import { repOf } from '../reps/reps.js';
import { DesiredRecord, type InstanceRecord } from '../state/records.js';
import type { State } from '../state/state.js';
import { changeSlot, isGivenUp, isWanted, replacementFor, retired } from './instances.js';
import { inheritedFrom } from './running.js';
import { newUnclaimed, runningOf, sized, started } from './transitions.js';

const MAX_ROOTFS_CHARACTERS = 1024;
const BAD_ROUTES = refuse('InvalidRequest', 'each value in routes must be JSON');

function compacted(routes: ProtoRoutes): ProtoRoutes | undefined {
  try {
    return compactRoutes(routes);
  } catch {
    return undefined;
  }
}

/** Stores an LRP, which the caller has validated, and creates its instances. */
export function desireLrp(state: State, lrp: DesiredLRP, context: Context): Decision {
  const { processGuid, domain, instances } = lrp;
  const routes = compacted(lrp.routes ?? create('ProtoRoutes'));
  if (!routes) return BAD_ROUTES;
  const refusal =
    refuseLong({ process_guid: processGuid, domain, log_guid: lrp.logGuid }) ??
    refuseLong({ rootfs: lrp.rootFs }, MAX_ROOTFS_CHARACTERS) ??
    refuseTooMany(instances);
  if (refusal) return refusal;
  if (state.desired.has(processGuid)) return ALREADY_EXISTS;

  const modificationTag = create('ModificationTag', { epoch: context.newGuid() });
  const after = new DesiredRecord({ ...lrp, routes, ports: [...new Set(lrp.ports)], modificationTag });
  return together([accept([{ kind: 'desired', after }]), createInstances(state, after, 0, context)]);
}

export function updateLrp(state: State, processGuid: string, update: DesiredLRPUpdate, context: Context): Decision {
  const before = state.desired.get(processGuid);
  if (!before) return NOT_FOUND;
  const routes = update.routes && compacted(update.routes);
  if (update.routes && !routes) return BAD_ROUTES;
  const refusal = refuseTooMany(update.instances ?? 0);
  if (refusal) return refusal;

  const after = new DesiredRecord(applyUpdate(before.message, { ...update, routes }));
  const passedOn = routes !== undefined || Object.keys(update.metricTags).length > 0;
  return together([
    { ...accept([{ kind: 'desired', before, after }]), next: passedOn ? refreshInstances(processGuid) : undefined },
    after.instances < before.instances
      ? stopInstances(state, processGuid, after.instances, context)
      : createInstances(state, after, before.instances, context),
  ]);
}

/** Gives an LRP one instance on each of these cells, by index. An index whose cell changes is replaced. */
export function pinLrp(
  state: State,
  before: DesiredRecord,
  { cells, routes }: { cells: readonly string[]; routes?: ProtoRoutes },
  context: Context,
): Decision {
  const { processGuid, domain } = before;
  const updated = applyUpdate(before.message, create('DesiredLRPUpdate', { instances: cells.length, routes }));
  const after = new DesiredRecord({ ...updated, policy: { ...updated.policy!, cells: [...cells] } });
  const cellAt = (lrp: DesiredRecord, index: number): string =>
    lrp.wants(index) ? (lrp.policy!.cells[index] ?? '?') : '';
  const indices = Array.from({ length: Math.max(before.instances, after.instances) }, (_, index) => index);
  const slots = indices
    .filter((index) => cellAt(before, index) !== cellAt(after, index))
    .map((index) => {
      const key = { processGuid, index, domain };
      const slot = state.slot(processGuid, index);
      const [ordinary, evacuating] = [slot.ordinary, slot.evacuating].map(
        (copy) => copy && retired(state, copy, context),
      );
      const fresh = after.wants(index) && !ordinary ? newUnclaimed(key, context) : undefined;
      return changeSlot(state, key, { ordinary: ordinary ?? fresh, evacuating });
    });
  return together([accept([{ kind: 'desired', before, after }]), ...slots]);
}

export function removeLrp(state: State, processGuid: string, context: Context): Decision {
  const before = state.desired.get(processGuid);
  if (!before) return NOT_FOUND;
  return together([accept([{ kind: 'desired', before }]), stopInstances(state, processGuid, 0, context)]);
}

function createInstances(stateNow: State, desired: DesiredRecord, from: number, contextNow: Context): Decision {
  const { processGuid, domain } = desired;
  const indices = Array.from({ length: desired.instances - from }, (_, offset) => from + offset);
  return inSlices(indices, (state, index, context, later) => {
    const key = { processGuid, index, domain };
    const slot = state.slot(processGuid, index);
    if (!desired.wants(index)) return accept();
    if (slot.ordinary) {
      const ordinary = sized(slot.ordinary, desired.needs.reservation);
      return changeSlot(state, key, { ...slot, ordinary });
    }
    const ordinary = later ? replacementFor(state, key, context) : newUnclaimed(key, context);
    return changeSlot(state, key, { ...slot, ordinary });
  })(stateNow, contextNow);
}

function stopInstances(stateNow: State, processGuid: string, from: number, contextNow: Context): Decision {
  const indices = [...stateNow.process(processGuid).slots.keys()].filter((index) => index >= from);
  return inSlices(indices, (state, index, context, later) => {
    const key = { processGuid, index };
    if (later && isWanted(state, key)) return accept();
    // Unlike a retire, this leaves the record of a missing cell for convergence.
    const stop = (copy: InstanceRecord | undefined): InstanceRecord | undefined =>
      !copy || (copy.cellId !== '' && isGivenUp(state, copy)) ? copy : retired(state, copy, context);
    const { ordinary, evacuating, suspect } = state.slot(processGuid, index);
    return changeSlot(state, key, { ordinary: stop(ordinary), evacuating: stop(evacuating), suspect });
  })(stateNow, contextNow);
}

/** Gives the instances on skep's cells the LRP's internal routes and metric tags. */
function refreshInstances(processGuid: string): Decide {
  return (stateNow, contextNow) =>
    inSlices([...stateNow.process(processGuid).slots.keys()], (state, index, context) => {
      const slot = state.slot(processGuid, index);
      const [copy, desired] = [slot.ordinary, state.desired.get(processGuid)];
      if (!desired || copy?.state !== 'RUNNING' || isMissing(state, copy.cellId)) return accept();
      // A rep reports them itself, once it has been told.
      if (repOf(state, copy.cellId)) return accept();
      const running = { ...runningOf(copy), ...inheritedFrom(desired.message, copy) };
      return changeSlot(state, copy, { ...slot, ordinary: started(state, copy, copy, running, context) });
    })(stateNow, contextNow);
}
