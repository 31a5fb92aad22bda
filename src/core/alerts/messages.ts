// Which problems share a message.
import { type AlertedProblem, type Message, messageOf } from '../../api/alert-messages.js';
import type { Problem } from '../../api/problems.js';
import { worstFirst } from '../open-problems.js';

/** More apps than this with news at one moment are one message. */
const MAX_MESSAGES = 3;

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
