import { type Task, Task_State } from './schemas.js';

export interface TaskSummary {
  taskGuid: string;
  domain: string;
  state: string;
  cellId: string;
}

/** What is safe to log of a task: none of its definition, which may hold secrets. */
export function taskSummary({ taskGuid, domain, state, cellId }: Task): TaskSummary {
  return { taskGuid, domain, state: Task_State[state] ?? String(state), cellId };
}
