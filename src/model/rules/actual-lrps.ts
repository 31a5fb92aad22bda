import { isEmptyInstanceKey, isEmptyNetInfo } from '../actual-lrps.js';
import {
  type ActualLRP,
  ActualLRP_Presence,
  type ActualLRPInstanceKey,
  type ActualLRPKey,
  type ActualLRPNetInfo,
} from '../schemas.js';
import { checkProcessGuid } from './desired-lrps.js';
import type { Faults, Rules } from './faults.js';

interface Keyed {
  actualLrpKey?: ActualLRPKey;
  actualLrpInstanceKey?: ActualLRPInstanceKey;
}

function checkIndex(request: { processGuid: string; index: number }, faults: Faults): void {
  checkProcessGuid(request, faults);
  faults.invalidIf(request.index < 0, 'index');
}

function checkKey(key: ActualLRPKey | undefined, faults: Faults): void {
  checkIndex(key ?? { processGuid: '', index: 0 }, faults);
  faults.invalidIf(!key?.domain, 'domain');
}

function checkInstanceKey(key: ActualLRPInstanceKey | undefined, faults: Faults): void {
  faults.invalidIf(!key?.cellId, 'cell_id');
  faults.invalidIf(!key?.instanceGuid, 'instance_guid');
}

function checkNetInfo(netInfo: ActualLRPNetInfo | undefined, faults: Faults): void {
  faults.invalidIf(!netInfo?.address, 'address');
}

function checkInstance(lrp: ActualLRP, faults: Faults): void {
  const { state, actualLrpInstanceKey: instanceKey, actualLrpNetInfo: netInfo } = lrp;
  checkKey(lrp.actualLrpKey, faults);
  faults.invalidIf(lrp.since === 0n, 'since');
  const placed = state === 'CLAIMED' || state === 'RUNNING';
  if (!placed && state !== 'UNCLAIMED' && state !== 'CRASHED') return faults.invalid('state');

  const forbid = (what: string): void => faults.add(`${what} cannot be set when state is ${state.toLowerCase()}`);
  if (placed) checkInstanceKey(instanceKey, faults);
  else if (!isEmptyInstanceKey(instanceKey)) forbid('instance key');
  if (state === 'RUNNING') checkNetInfo(netInfo, faults);
  else if (!isEmptyNetInfo(netInfo)) forbid('net info');
  if (state !== 'UNCLAIMED' && /\P{White_Space}/u.test(lrp.placementError)) forbid('placement error');
  if (state === 'UNCLAIMED' && faults.era === 'current' && lrp.presence !== ActualLRP_Presence.ORDINARY) {
    forbid('presence');
  }
}

function requireKey(request: Keyed, faults: Faults): void {
  faults.required('actual_lrp_key', request.actualLrpKey, checkKey);
}

function requireBothKeys(request: Keyed, faults: Faults): void {
  requireKey(request, faults);
  faults.required('actual_lrp_instance_key', request.actualLrpInstanceKey, checkInstanceKey);
}

function checkRunning(request: Keyed & { actualLrpNetInfo?: ActualLRPNetInfo }, faults: Faults): void {
  requireBothKeys(request, faults);
  faults.required('actual_lrp_net_info', request.actualLrpNetInfo, checkNetInfo);
}

export const actualLrpRules = {
  ActualLRP: checkInstance,
  ActualLRPGroupByProcessGuidAndIndexRequest: checkIndex,
  ActualLRPGroupsByProcessGuidRequest: checkProcessGuid,
  ActualLRPInstanceKey: checkInstanceKey,
  ActualLRPKey: checkKey,
  ActualLRPNetInfo: checkNetInfo,
  ActualLRPsByProcessGuidsRequest({ processGuids }, faults) {
    if (processGuids.length === 0) faults.add('process_guids must not be empty');
  },
  ClaimActualLRPRequest(request, faults) {
    checkProcessGuid(request, faults);
    faults.required('actual_lrp_instance_key', request.actualLrpInstanceKey, checkInstanceKey);
  },
  CrashActualLRPRequest: requireBothKeys,
  EvacuateClaimedActualLRPRequest: requireBothKeys,
  EvacuateCrashedActualLRPRequest(request, faults) {
    requireBothKeys(request, faults);
    faults.invalidIf(!request.errorMessage, 'error_message');
  },
  EvacuateRunningActualLRPRequest: checkRunning,
  EvacuateStoppedActualLRPRequest: requireBothKeys,
  FailActualLRPRequest(request, faults) {
    requireKey(request, faults);
    faults.invalidIf(!request.errorMessage, 'error_message');
  },
  RemoveActualLRPRequest: checkIndex,
  RemoveEvacuatingActualLRPRequest: requireBothKeys,
  RetireActualLRPRequest: requireKey,
  StartActualLRPRequest: checkRunning,
} satisfies Rules;
