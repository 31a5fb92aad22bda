// Which problems share a message.
import { type AlertedProblem, type Message, messageOf } from '../../api/alert-messages.js';
import type { Problem } from '../../api/problems.js';
import { worstFirst } from '../open-problems.js';

/** When more apps than this have alerts at the same moment, they share one message. */
const MAX_MESSAGES = 3;

const ownerOf = ({ app, processGuid, taskGuid }: Problem): string | undefined => app ?? processGuid ?? taskGuid;

/** Each app gets its own message, unless a machine has a problem too. That is the likely cause, so all share one. */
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
