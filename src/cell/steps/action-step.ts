import type { Message } from '../../model/messages.js';
import { messageOf } from '../../platform/errors.js';
import { nowMs } from '../waiting.js';
import { codependent, parallel, serial, tolerant, withTimeout } from './combinators.js';
import type { Place, Progress, StepContext } from './context.js';
import { runStep } from './run-step.js';
import { failed, type Step } from './step.js';
import { downloadStep, uploadStep } from './transfer-steps.js';

type Action = Message<'Action'>;

/** When a timeout passed while the cell was down, this is the time to learn whether its child had ended by then. */
const CATCH_UP_MS = 1000;

/** The step that carries out an action, or carries on with it from where its progress shows it to be. */
export function actionStep(action: Action | undefined, place: Place, context: StepContext): Step {
  // Built when its turn comes, so that it sees the progress of that moment.
  return recorded(place.path, context.progress, (resumed) => plainStep(action, place, context, resumed));
}

/** Runs a step at most once to its end. After that it gives the kept result. */
export function recorded(path: string, progress: Progress, build: (resumed: boolean) => Step): Step {
  return async (signal, ready) => {
    let result = progress.resultOf(path);
    if (!result) {
      const step = build(progress.beganAtMs(path) !== undefined);
      progress.begin(path);
      result = await step(signal, ready).catch((error: unknown) => failed(messageOf(error), 'other'));
      progress.end(path, result);
    }
    if (!result.failure) ready();
    return result;
  };
}

function plainStep(action: Action | undefined, place: Place, context: StepContext, resumed: boolean): Step {
  const here = ({ logSource }: { logSource: string }): Place => ({ ...place, source: logSource || place.source });
  const only = (child: Action | undefined, { path, source }: Place): Step =>
    actionStep(child, { path: `${path}.0`, source }, context);
  const each = (children: Action[], { path, source }: Place, shared: StepContext): Step[] =>
    children.map((child, index) => actionStep(child, { path: `${path}.${index}`, source }, shared));
  const hushed = context.monitor ? { ...context, monitor: { ...context.monitor, quiet: true } } : context;

  if (action?.downloadAction) return downloadStep(action.downloadAction, here(action.downloadAction), context);
  if (action?.uploadAction) return uploadStep(action.uploadAction, here(action.uploadAction), context);
  if (action?.runAction) return runStep(action.runAction, here(action.runAction), context);
  if (action?.timeoutAction) {
    const { action: child, timeoutMs, deprecatedTimeoutNs } = action.timeoutAction;
    const totalMs = Number(timeoutMs) || Number(deprecatedTimeoutNs) / 1e6;
    const spentMs = resumed ? Math.max(0, nowMs(context.clock) - context.progress.beganAtMs(place.path)!) : 0;
    const leftMs = resumed ? Math.max(totalMs - spentMs, CATCH_UP_MS) : totalMs;
    return withTimeout(only(child, here(action.timeoutAction)), { totalMs, leftMs }, context.clock);
  }
  if (action?.emitProgressAction) {
    const { action: child, startMessage, successMessage, failureMessagePrefix } = action.emitProgressAction;
    const { source } = here(action.emitProgressAction);
    const say = (line: string): void => (line ? context.log.say(source, line) : undefined);
    return async (signal, ready) => {
      if (!resumed) say(startMessage);
      const result = await only(child, place)(signal, ready);
      const detail = result.failure?.kind === 'user-facing' ? `: ${result.failure.reason}` : '';
      say(result.failure ? failureMessagePrefix && failureMessagePrefix + detail : successMessage);
      return result;
    };
  }
  if (action?.tryAction) {
    const step = only(action.tryAction.action, here(action.tryAction));
    // Work that a reboot cut short must not pass for a success.
    return context.sandbox.interrupted ? step : tolerant(step);
  }
  if (action?.parallelAction) return parallel(each(action.parallelAction.actions, here(action.parallelAction), hushed));
  if (action?.serialAction) {
    const hasBegun = (index: number): boolean => context.progress.beganAtMs(`${place.path}.${index}`) !== undefined;
    return serial(each(action.serialAction.actions, place, context), hasBegun);
  }
  if (action?.codependentAction) {
    return codependent(each(action.codependentAction.actions, here(action.codependentAction), hushed));
  }
  return () => Promise.resolve(failed('the action is empty, or of a kind that this cell does not know', 'other'));
}

/** The users that the leaves of an action name. */
export function usersIn(action: Action | undefined): string[] {
  if (!action) return [];
  const leaf = action.downloadAction ?? action.uploadAction ?? action.runAction;
  if (leaf) return [leaf.user];
  const wrapper = action.timeoutAction ?? action.emitProgressAction ?? action.tryAction;
  if (wrapper) return usersIn(wrapper.action);
  return (action.parallelAction ?? action.serialAction ?? action.codependentAction)?.actions.flatMap(usersIn) ?? [];
}
