import type { HoldStatus } from '../../api/hold.js';
import { Task_State } from '../../model/schemas.js';
import { cutOffCells } from '../cells/cut-off.js';
import type { Context } from '../decision.js';
import { isFresh } from '../domains.js';
import { currentHold, isHeldBack } from '../hold/hold.js';
import { strays } from '../links/strays.js';
import { isWanted } from '../lrps/instances.js';
import { allReps } from '../reps/reps.js';
import type { State } from '../state/state.js';
import { nameOf, nameOfProcess } from '../work-names.js';

/** What a rep reports becomes a record, even if the store does not want it. */
function unwantedOnReps(state: State, nowNs: bigint): HoldStatus['unexpected'] {
  return [...allReps(state)].flatMap(({ cellId: cell }) =>
    [...state.ledger(cell).instances]
      .filter((copy) => copy.stopping || (!isWanted(state, copy) && isFresh(state, copy.domain, nowNs)))
      .map(({ processGuid: name, index }) => ({ cell, name, index })),
  );
}

export function differences(state: State, { nowNs }: Pick<Context, 'nowNs'>): HoldStatus {
  const hold = currentHold(state);
  if (!hold) return { unexpected: [], pendingTasks: [], silentCells: [] };
  const unexpected = [...strays.all(state)].flatMap(([cell, subjects]) =>
    subjects.map((subject) =>
      subject.kind === 'task'
        ? { cell, name: subject.taskGuid }
        : { cell, name: nameOfProcess(state, subject.processGuid), index: subject.index },
    ),
  );
  const pending = [...state.tasks.values()].filter(
    (task) => task.state === Task_State.Pending && isHeldBack(state, task),
  );
  return {
    cause: hold.cause === 'restore' ? 'the store was restored from a backup' : hold.cause,
    unexpected: [...unexpected, ...unwantedOnReps(state, nowNs)],
    pendingTasks: pending.map((task) => ({ guid: task.taskGuid, name: nameOf(task) })),
    silentCells: cutOffCells(state),
  };
}
