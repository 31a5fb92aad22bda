import { eraOf, type EraOptions } from './era.js';
import { BbsError } from './errors.js';
import { SECOND_NS } from './go/duration.js';
import { create, type MessageInit } from './messages.js';
import { shouldRestart } from './restart.js';
import type {
  ActualLRP,
  ActualLRPGroup,
  ActualLRPInstanceKey,
  ActualLRPKey,
  ActualLRPNetInfo,
  ModificationTag,
  RestartCalculator,
} from './schemas.js';

export const ACTUAL_LRP_STATES = ['UNCLAIMED', 'CLAIMED', 'RUNNING', 'CRASHED'] as const;
export type ActualLrpState = (typeof ACTUAL_LRP_STATES)[number];

/** An instance that stays unclaimed for longer than this is placed again. */
export const STALE_UNCLAIMED_NS = 30n * SECOND_NS;
/** How often Diego tries to retire an instance whose record changes under it. */
export const RETIRE_ATTEMPTS = 5;

type Key = Pick<ActualLRPKey, 'processGuid' | 'index' | 'domain'>;
type InstanceKey = Pick<ActualLRPInstanceKey, 'instanceGuid' | 'cellId'>;
type Tag = Pick<ModificationTag, 'epoch' | 'index'>;

export function unclaimedActualLrp(key: Key, sinceNs: bigint): ActualLRP {
  return create('ActualLRP', { actualLrpKey: key, state: 'UNCLAIMED', since: sinceNs });
}

export function claimedActualLrp(key: Key, instanceKey: InstanceKey, sinceNs: bigint): ActualLRP {
  return create('ActualLRP', {
    actualLrpKey: key,
    actualLrpInstanceKey: instanceKey,
    state: 'CLAIMED',
    since: sinceNs,
  });
}

export function runningActualLrp(
  key: Key,
  instanceKey: InstanceKey,
  netInfo: MessageInit<'ActualLRPNetInfo'>,
  sinceNs: bigint,
): ActualLRP {
  const actualLrpNetInfo = create('ActualLRPNetInfo', netInfo);
  return { ...claimedActualLrp(key, instanceKey, sinceNs), actualLrpNetInfo, state: 'RUNNING' };
}

export function isEmptyInstanceKey(key: InstanceKey | undefined): boolean {
  return !key?.instanceGuid && !key?.cellId;
}

export function isEmptyNetInfo(netInfo: ActualLRPNetInfo | undefined): boolean {
  return !netInfo || (!netInfo.address && netInfo.ports.length === 0 && !netInfo.preferredAddress);
}

function isPlaced(state: string): boolean {
  return state === 'CLAIMED' || state === 'RUNNING';
}

/** The state that an instance is to have, and who asks. */
export interface Transition {
  state: ActualLrpState;
  key: Key;
  instanceKey?: InstanceKey;
}

function isHeldBy({ actualLrpInstanceKey: held }: ActualLRP, key: InstanceKey | undefined): boolean {
  return (held?.instanceGuid ?? '') === (key?.instanceGuid ?? '') && (held?.cellId ?? '') === (key?.cellId ?? '');
}

export function allowsTransitionTo(lrp: ActualLRP, transition: Transition, options?: EraOptions): boolean {
  const { state: to, key, instanceKey } = transition;
  const { state: from, actualLrpKey: own } = lrp;
  if (own?.processGuid !== key.processGuid || own.index !== key.index || own.domain !== key.domain) return false;
  if (from === 'CLAIMED' && to === 'RUNNING') return true;
  if (to === 'CRASHED' && (from === 'UNCLAIMED' || from === 'CRASHED')) return false;
  if (eraOf(options) === '2016') {
    return !isPlaced(from) || !(isPlaced(to) || to === 'CRASHED') || isHeldBy(lrp, instanceKey);
  }
  const known: readonly string[] = ACTUAL_LRP_STATES;
  if (!known.includes(from) || !known.includes(to)) return false;
  if (from === 'UNCLAIMED') return true;
  return to === 'UNCLAIMED' ? isEmptyInstanceKey(instanceKey) : isHeldBy(lrp, instanceKey);
}

/** `cells` is a `Set` of cell ids, or a `Map` keyed by them. */
export function cellIsMissing(lrp: ActualLRP, cells: { has(cellId: string): boolean }): boolean {
  return lrp.state !== 'UNCLAIMED' && lrp.state !== 'CRASHED' && !cells.has(lrp.actualLrpInstanceKey?.cellId ?? '');
}

export function shouldRestartCrash(lrp: ActualLRP, nowNs: bigint, calculator?: RestartCalculator): boolean {
  return lrp.state === 'CRASHED' && shouldRestart(lrp, nowNs, calculator);
}

export function shouldRestartCrashImmediately(lrp: ActualLRP, calculator?: RestartCalculator): boolean {
  return shouldRestartCrash({ ...lrp, since: 0n }, 0n, calculator);
}

export function shouldStartUnclaimed(lrp: ActualLRP, nowNs: bigint): boolean {
  return lrp.state === 'UNCLAIMED' && nowNs - lrp.since > STALE_UNCLAIMED_NS;
}

/** The copy that stands for a group: the evacuating one, until its replacement runs or has crashed. */
export function resolveGroup({ instance, evacuating }: ActualLRPGroup): { lrp: ActualLRP; evacuating: boolean } {
  if (instance && (!evacuating || instance.state === 'RUNNING' || instance.state === 'CRASHED')) {
    return { lrp: instance, evacuating: false };
  }
  if (!evacuating) throw new BbsError('InvalidRecord', 'ActualLRPGroup invalid');
  return { lrp: evacuating, evacuating: true };
}

export function nextTag(tag: Tag | undefined): ModificationTag {
  return { $typeName: 'skep.bbs.ModificationTag', epoch: tag?.epoch ?? '', index: ((tag?.index ?? 0) + 1) >>> 0 };
}

/** Whether `other` is a later write than `tag`. Tags of different or missing epochs cannot be ordered, so it counts. */
export function succeededBy(tag: Tag | undefined, other: Tag | undefined): boolean {
  return !tag?.epoch || tag.epoch !== other?.epoch || tag.index < other.index;
}
