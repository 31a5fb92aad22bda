import type { Message } from '../../model/messages.js';
import { nodesOf } from '../action-tree.js';
import type { Pauses } from '../pause.js';
import type { CommandSpec, Sandbox } from '../runtime/runtime.js';
import type { StepContext } from '../steps/context.js';
import type { Work } from '../work.js';

/** A container that has a sandbox and has not completed, as those who measure or enter it see it. */
export interface Running {
  sandbox: Sandbox;
  pauses: Pauses;
  console?: StepContext['console'];
  memoryMb: number;
  /** Milliseconds since 1970. */
  startedAtMs: number;
  /** Where and as whom its action runs. */
  surroundings: Pick<CommandSpec, 'dir' | 'user' | 'env'>;
}

export function mainCommandOf(work: Work): Message<'RunAction'> | undefined {
  const nodes = nodesOf({ action: work.definition.action, place: { path: '', source: '' } });
  return nodes.findLast(({ action }) => action?.runAction)?.action?.runAction;
}

export function runningOf(work: Work, { sandbox, pauses, env, console }: StepContext, startedAtMs: number): Running {
  const main = mainCommandOf(work);
  const own = main?.env.map(({ name, value }): [string, string] => [name, value]) ?? [];
  const surroundings = {
    dir: main?.dir ?? '',
    user: main?.user ?? work.users[0] ?? '',
    env: new Map([...env.before, ...own, ...env.after]),
  };
  return { sandbox, pauses, console, memoryMb: work.definition.memoryMb, startedAtMs, surroundings };
}
