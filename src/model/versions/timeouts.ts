// Timeouts were nanoseconds and seconds in 2016, and are milliseconds in other fields today.
import { toNanoseconds, unwrapAction, type UnwrappedAction, wrapAction } from '../actions.js';
import { MILLISECOND_NS } from '../go/duration.js';
import type { Action, DesiredLRP, TaskDefinition, TimeoutAction } from '../schemas.js';

const MAX_UINT32 = 0xffff_ffffn;

type Change<Value> = (value: Value) => Value;

/** The same object if no field differs, so that callers can tell that nothing changed. */
export function patched<Value extends object>(value: Value, fields: Partial<Value>): Value {
  const differs = (Object.keys(fields) as (keyof Value)[]).some((name) => fields[name] !== value[name]);
  return differs ? { ...value, ...fields } : value;
}

function mapped<Item>(items: Item[], change: Change<Item>): Item[] {
  const changed = items.map((item) => change(item));
  return changed.some((item, index) => item !== items[index]) ? changed : items;
}

function withTimeouts<Tree extends Action | undefined>(action: Tree, change: Change<TimeoutAction>): Tree | Action {
  const inner = unwrapAction(action);
  if (!inner) return action;
  let { value } = inner;
  if ('actions' in value) {
    value = patched(value, { actions: mapped(value.actions, (child) => withTimeouts(child, change)) });
  } else if ('action' in value) {
    value = patched(value, { action: withTimeouts(value.action, change) });
  }
  if (inner.type === 'timeout') value = change(value as TimeoutAction);
  return value === inner.value ? action : wrapAction({ type: inner.type, value } as UnwrappedAction);
}

function lrpWithTimeouts(lrp: DesiredLRP, change: Change<TimeoutAction>): DesiredLRP {
  return patched(lrp, {
    setup: withTimeouts(lrp.setup, change),
    action: withTimeouts(lrp.action, change),
    monitor: withTimeouts(lrp.monitor, change),
    sidecars: mapped(lrp.sidecars, (sidecar) => patched(sidecar, { action: withTimeouts(sidecar.action, change) })),
  });
}

/** Rounds up, because a limit of 0 is invalid or means none. */
function divideUp(value: bigint, divisor: bigint): bigint {
  return (value + divisor - 1n) / divisor;
}

function deriveMilliseconds(timeout: TimeoutAction): TimeoutAction {
  const ns = timeout.deprecatedTimeoutNs;
  return ns > 0n ? patched(timeout, { timeoutMs: divideUp(ns, MILLISECOND_NS) }) : timeout;
}

function fillNanoseconds(timeout: TimeoutAction): TimeoutAction {
  return patched(timeout, { deprecatedTimeoutNs: timeout.deprecatedTimeoutNs || toNanoseconds(timeout.timeoutMs) });
}

/** Sets today's time fields from those that a client of 2016 sent. */
export function desiredLrpFrom2016(lrp: DesiredLRP): DesiredLRP {
  const startTimeoutMs = BigInt(lrp.deprecatedStartTimeoutS) * 1000n || lrp.startTimeoutMs;
  return patched(lrpWithTimeouts(lrp, deriveMilliseconds), { startTimeoutMs });
}

/** Sets today's time fields from those that a client of 2016 sent. */
export function taskDefinitionFrom2016(definition: TaskDefinition): TaskDefinition {
  return patched(definition, { action: withTimeouts(definition.action, deriveMilliseconds) });
}

export function lrpWithTimesOf2016(lrp: DesiredLRP): DesiredLRP {
  const seconds = lrp.startTimeoutMs > 0n ? divideUp(lrp.startTimeoutMs, 1000n) : 0n;
  const deprecatedStartTimeoutS = lrp.deprecatedStartTimeoutS || Number(seconds < MAX_UINT32 ? seconds : MAX_UINT32);
  return patched(lrpWithTimeouts(lrp, fillNanoseconds), { deprecatedStartTimeoutS });
}

export function definitionWithTimesOf2016(definition: TaskDefinition): TaskDefinition {
  return patched(definition, { action: withTimeouts(definition.action, fillNanoseconds) });
}

function asOnOldStreams(action: Action | undefined): Action | undefined {
  const inner = unwrapAction(action);
  switch (inner?.type) {
    case 'timeout': {
      const deprecatedTimeoutNs = BigInt.asIntN(64, inner.value.timeoutMs * MILLISECOND_NS);
      return wrapAction({ type: 'timeout', value: { ...inner.value, deprecatedTimeoutNs } });
    }
    case 'try':
    case 'emit_progress':
      return asOnOldStreams(inner.value.action);
    case 'parallel':
    case 'serial':
    case 'codependent': {
      const actions = mapped(inner.value.actions, (child) => asOnOldStreams(child) ?? child);
      if (actions === inner.value.actions) return action;
      return wrapAction({ type: inner.type, value: { ...inner.value, actions } } as UnwrappedAction);
    }
    default:
      return action;
  }
}

/**
 * What today's Diego sends on its streams without `.r1`, flaws included: `try` and `emit_progress` wrappers go, a
 * timeout inside a timeout is missed, and the start timeout is rounded down.
 */
export function lrpWithTimesOfOldStreams(lrp: DesiredLRP): DesiredLRP {
  return patched(lrp, {
    setup: asOnOldStreams(lrp.setup),
    action: asOnOldStreams(lrp.action),
    monitor: asOnOldStreams(lrp.monitor),
    deprecatedStartTimeoutS: Number(BigInt.asUintN(32, lrp.startTimeoutMs) / 1000n),
  });
}
