// What is posted. Slack and Mattermost show `text`, and a program reads the rest.
import type * as z from 'zod';
import { headlineOf, problem, type Problem } from '../../api/problems.js';
import { worstFirst } from '../open-problems.js';

/** More apps than this with news at one moment are one message. */
const MAX_MESSAGES = 3;
const MAX_RELATED = 50;
const MAX_RELATED_LINES = 10;

/** What a workload printed does not leave the cluster. */
export const alertedProblem = problem.omit({ lastLines: true, obstacles: true });
export type AlertedProblem = z.infer<typeof alertedProblem>;

/** Mattermost takes a field named `type` for the type of its post, and refuses one that it does not know. */
type Fields = Omit<AlertedProblem, 'type'> & { readonly kind: string };

export interface Message extends Fields {
  /** The same in each attempt to deliver it. */
  readonly messageId: string;
  readonly state: 'open' | 'resolved';
  readonly text: string;
  readonly related: readonly Fields[];
}

const fieldsOf = ({ type, ...fields }: AlertedProblem): Fields => ({ kind: type, ...fields });

/** Names and causes come from users and workloads, and must not become links or call a whole channel. */
function plain(text: string): string {
  const escaped = text.replaceAll('&', '&amp;').replaceAll('<', '&lt;').replaceAll('>', '&gt;');
  return escaped.replace(/(?<!\w)@|\](?=\()/g, '$&\u200b').replace(/\p{Cc}+/gu, ' ');
}

function textOf(state: Message['state'], [first, ...others]: readonly [AlertedProblem, ...AlertedProblem[]]): string {
  const label = state === 'resolved' ? 'Resolved' : { critical: 'Critical', warning: 'Warning' }[first.severity];
  const untold = others.length - MAX_RELATED_LINES;
  const lines = [
    `${label}: ${headlineOf(first)}`,
    ...(state === 'open' ? [`Cause: ${first.cause}`, `To fix: ${first.remedy}`] : []),
    ...others
      .slice(0, MAX_RELATED_LINES)
      .map((other) => `Also${state === 'open' ? '' : ' resolved'}: ${headlineOf(other)}`),
    ...(untold > 0 ? [`And ${untold} more.`] : []),
  ];
  return lines.map(plain).join('\n');
}

export function messageOf(
  state: Message['state'],
  problems: readonly [AlertedProblem, ...AlertedProblem[]],
  messageId: string,
): Message {
  const [first, ...others] = problems;
  const related = others.slice(0, MAX_RELATED).map(fieldsOf);
  return { messageId, state, text: textOf(state, problems), ...fieldsOf(first), related };
}

const ownerOf = ({ app, processGuid, taskGuid }: Problem): string | undefined => app ?? processGuid ?? taskGuid;

/** A problem of a machine takes those of apps along, since it is their likely cause. Else each app has its message. */
export function inGroups(problems: readonly AlertedProblem[]): [AlertedProblem, ...AlertedProblem[]][] {
  const sorted = problems.toSorted(
    (a, b) => Number(ownerOf(a) !== undefined) - Number(ownerOf(b) !== undefined) || worstFirst(a, b),
  );
  const owners = [...new Set(sorted.map(ownerOf))];
  const isOne = owners.includes(undefined) || owners.length > MAX_MESSAGES;
  const groups = isOne ? [sorted] : owners.map((owner) => sorted.filter((one) => ownerOf(one) === owner));
  return groups as [AlertedProblem, ...AlertedProblem[]][];
}

export function testMessage(messageId: string, since: string): Message {
  const test: AlertedProblem = {
    ...{ id: 'test', type: 'test', severity: 'warning', subject: 'the cluster', since, degrades: false },
    message: 'This is a test of the alerts from skep',
    cause: 'Somebody ran `skep alerts test`.',
    remedy: 'Nothing is wrong.',
  };
  return { ...messageOf('open', [test], messageId), text: `${test.message}. ${test.remedy}` };
}
