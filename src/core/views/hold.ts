import type { HoldStatus } from '../../api/hold.js';
import { Task_State } from '../../model/schemas.js';
import { cells } from '../cells/cells.js';
import { cutOffCells } from '../cells/cut-off.js';
import type { Context } from '../decision.js';
import { isFresh } from '../domains.js';
import { currentHold, isHeldBack } from '../hold/hold.js';
import { strays } from '../links/strays.js';
import { isWanted } from '../lrps/instances.js';
import { allReps } from '../reps/reps.js';
import type { State } from '../state/state.js';
import { slotKey } from '../work-keys.js';
import { nameOf, nameOfProcess } from '../work-names.js';

/** What a rep reports becomes a record, even if the store does not want it. */
function unwantedOnReps(state: State, nowNs: bigint): HoldStatus['unexpected'] {
  return [...allReps(state)].flatMap(({ cellId: cell }) =>
    [...state.ledger(cell).instances]
      .filter((copy) => copy.stopping || (!isWanted(state, copy) && isFresh(state, copy.domain, nowNs)))
      .map(({ processGuid: name, index }) => ({ cell, name, index })),
  );
}

/** A cell names its strays only when it connects, so these are the instances that were told to stop after that. */
function stoppedSinceHello(state: State): HoldStatus['unexpected'] {
  return [...cells.all(state).keys()].flatMap((cell) => {
    const named = new Set(strays.get(state, cell)?.map((subject) => subject.kind === 'instance' && slotKey(subject)));
    return [...state.ledger(cell).instances]
      .filter((copy) => copy.stopping && !named.has(slotKey(copy)))
      .map(({ processGuid, index }) => ({ cell, name: nameOfProcess(state, processGuid), index }));
  });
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
    unexpected: [...unexpected, ...stoppedSinceHello(state), ...unwantedOnReps(state, nowNs)],
    pendingTasks: pending.map((task) => ({ guid: task.taskGuid, name: nameOf(task) })),
    silentCells: cutOffCells(state),
  };
}
