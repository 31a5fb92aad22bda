// From what a check finds to the changes that bring the list up to date.
import { THE_CLUSTER } from '../../api/problems.js';
import type { DocumentChange } from '../decision.js';
import { type OpenProblem, openProblems } from '../open-problems.js';
import { shown } from '../shown.js';
import type { State } from '../state/state.js';
import { isoTime } from '../time.js';
import type { Finding } from './check.js';

const bySource = openProblems.index(({ source }) => source);

function subjectOf({ app, name, processGuid, taskGuid, cellId, routerName, serverName }: Finding): string {
  if (app !== undefined) return name === undefined ? app : `${app}/${name}`;
  if (processGuid !== undefined) return processGuid;
  if (taskGuid !== undefined) return `task ${taskGuid}`;
  if (cellId !== undefined) return `cell ${cellId}`;
  if (routerName !== undefined) return `router ${routerName}`;
  return serverName === undefined ? THE_CLUSTER : `server ${serverName}`;
}

function openProblemOf(state: State, source: string, finding: Finding, nowNs: bigint): OpenProblem {
  const { key, topic, alert = 'if-it-lasts', subject = subjectOf(finding), degrades = false, ...fields } = finding;
  const id = [fields.type, subject, ...(key === undefined ? [] : [key])].join(':');
  const since = fields.since ?? openProblems.get(state, id)?.problem.since ?? isoTime(nowNs);
  const texts = { cause: shown(fields.cause), lastLines: fields.lastLines?.map(shown) };
  return { problem: { id, subject, ...fields, since, degrades, ...texts }, source, topic: topic ?? id, alert };
}

/** Makes these the only problems from their source. */
export function replaceFindings(
  state: State,
  source: string,
  findings: readonly Finding[],
  nowNs: bigint,
): DocumentChange[] {
  const found = new Map(
    findings.map((finding) => openProblemOf(state, source, finding, nowNs)).map((open) => [open.problem.id, open]),
  );
  return [...new Set([...bySource(state, source).keys(), ...found.keys()])]
    .map((id) => openProblems.put(state, id, found.get(id)))
    .filter(({ before, after }) => JSON.stringify(before) !== JSON.stringify(after));
}
