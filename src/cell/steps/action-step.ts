import type { Message } from '../../model/messages.js';
import { wallTimeMs } from '../../platform/clock.js';
import { messageOf } from '../../platform/errors.js';
import { childrenOf, nodesOf, type Place, withSource } from '../action-tree.js';
import { codependent, parallel, serial, tolerant, withTimeout } from './combinators.js';
import type { Progress, StepContext } from './context.js';
import { resumeOutput, runStep } from './run-step.js';
import { failed, type Step } from './step.js';
import { downloadStep, uploadStep } from './transfer-steps.js';

type Action = Message<'Action'>;

/** When a timeout passed while the cell was down, this is the time to learn whether its child had ended by then. */
const CATCH_UP_MS = 1000;

/** The step that carries out an action, or carries on with it from where its progress shows it to be. */
export function actionStep(action: Action | undefined, place: Place, context: StepContext): Step {
  const step = recorded(place.path, context.progress, (resumed) => plainStep(action, place, context, resumed));
  if (!context.progress.resultOf(place.path)) return step;
  // It ended in an earlier run of the cell, but what it put in the background may still be printing.
  return async (signal, ready) => {
    for (const node of nodesOf({ action, place })) {
      const run = node.action?.runAction;
      if (run) await resumeOutput(run, withSource(node.place, run), context);
    }
    return step(signal, ready);
  };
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
  const here = (own: { logSource: string }): Place => withSource(place, own);
  const children = childrenOf({ action, place });
  const each = (shared: StepContext): Step[] => children.map((child) => actionStep(child.action, child.place, shared));
  const only = (): Step => each(context)[0]!;
  const hushed = context.monitor ? { ...context, monitor: { ...context.monitor, quiet: true } } : context;

  if (action?.downloadAction) return downloadStep(action.downloadAction, here(action.downloadAction), context);
  if (action?.uploadAction) return uploadStep(action.uploadAction, here(action.uploadAction), context);
  if (action?.runAction) return runStep(action.runAction, here(action.runAction), context);
  if (action?.timeoutAction) {
    const { timeoutMs, deprecatedTimeoutNs } = action.timeoutAction;
    const totalMs = Number(timeoutMs) || Number(deprecatedTimeoutNs) / 1e6;
    const spentMs = resumed ? Math.max(0, wallTimeMs(context.clock) - context.progress.beganAtMs(place.path)!) : 0;
    const leftMs = resumed ? Math.max(totalMs - spentMs, CATCH_UP_MS) : totalMs;
    return withTimeout(only(), { totalMs, leftMs }, context.clock);
  }
  if (action?.emitProgressAction) {
    const { startMessage, successMessage, failureMessagePrefix } = action.emitProgressAction;
    const { source } = here(action.emitProgressAction);
    const say = (line: string): void => (line ? context.log.say(source, line) : undefined);
    return async (signal, ready) => {
      if (!resumed) say(startMessage);
      const result = await only()(signal, ready);
      const detail = result.failure?.kind === 'user-facing' ? `: ${result.failure.reason}` : '';
      say(result.failure ? failureMessagePrefix && failureMessagePrefix + detail : successMessage);
      return result;
    };
  }
  if (action?.tryAction) {
    // Work that a reboot cut short must not pass for a success.
    return context.sandbox.interrupted ? only() : tolerant(only());
  }
  if (action?.parallelAction) return parallel(each(hushed));
  if (action?.serialAction) {
    const hasBegun = (index: number): boolean => context.progress.beganAtMs(children[index]!.place.path) !== undefined;
    return serial(each(context), hasBegun);
  }
  if (action?.codependentAction) return codependent(each(hushed));
  return () => Promise.resolve(failed('the action is empty, or of a kind that this cell does not know', 'other'));
}
