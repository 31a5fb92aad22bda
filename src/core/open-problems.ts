// What is wrong now. problems/ derives it, and every view reads it here, so that no two can disagree.
import type { Problem } from '../api/problems.js';
import type { State } from './state/state.js';
import { Table } from './state/table.js';

export interface OpenProblem {
  readonly problem: Problem;
  /** The check and the subject that found it. */
  readonly source: string;
  /** Problems of one topic are one alert, which lasts for as long as any of them does. */
  readonly topic: string;
  readonly alert: 'at-once' | 'if-it-lasts' | 'if-it-lasts-long' | 'never';
}

/** By id. */
export const openProblems = new Table<OpenProblem>('problem', 'volatile');

const byApp = openProblems.index(({ problem }) => problem.app);

const compare = (a: string, b: string): number => Number(a > b) - Number(a < b);

/** Critical before warning, then the cluster's before an app's, which it often causes, and then the oldest. */
export function worstFirst(a: Problem, b: Problem): number {
  const ofWork = ({ app, processGuid, taskGuid }: Problem): number => Number(Boolean(app ?? processGuid ?? taskGuid));
  return compare(a.severity, b.severity) || ofWork(a) - ofWork(b) || compare(a.since, b.since) || compare(a.id, b.id);
}

/** Those of one app, or all. */
export function problemsOf(state: State, app?: string): Problem[] {
  const open = app === undefined ? openProblems.all(state) : byApp(state, app);
  return [...open.values()].map(({ problem }) => problem).sort(worstFirst);
}
