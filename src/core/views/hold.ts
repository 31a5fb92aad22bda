import type { HoldStatus } from '../../api/hold.js';
import { Task_State } from '../../model/schemas.js';
import { cells, links } from '../cells/cells.js';
import { currentHold, isHeldBack } from '../hold/hold.js';
import { strays } from '../links/strays.js';
import type { State } from '../state/state.js';
import { nameOf, nameOfProcess } from '../work-names.js';

export function differences(state: State): HoldStatus {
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
    unexpected,
    pendingTasks: pending.map((task) => ({ guid: task.taskGuid, name: nameOf(task) })),
    silentCells: [...cells.all(state).keys()].filter((id) => !links.get(state, id)),
  };
}
