import { listProblems, testAlerts } from '../../api/problems.js';
import { ApiClient } from '../../client/api-client.js';
import type { Target } from '../../client/target.js';
import { note, print, printable, printJson } from '../output/style.js';
import { count } from '../output/words.js';
import { parseSubject } from '../subject.js';
import { describeProblem } from './print.js';

export async function showProblems(
  target: Target,
  subject: string | undefined,
  { json }: { json?: boolean },
): Promise<void> {
  const { problems, total } = await new ApiClient(target).call(
    listProblems,
    subject === undefined ? {} : parseSubject(subject),
  );
  if (total > 0) process.exitCode = 1;
  if (total > problems.length) note(`${count(total - problems.length, 'more problem')} not shown`);
  if (json) printJson(problems);
  else if (total > 0) print(problems.map(describeProblem).join('\n\n'));
  else print(subject === undefined ? 'There are no problems.' : `${subject} has no problems.`);
}

export async function sendTestAlert(target: Target): Promise<void> {
  const { origin, failure } = await new ApiClient(target).call(testAlerts, {});
  if (failure !== undefined) throw new Error(`the test alert was not delivered: ${printable(failure)}`);
  print(`The server posted a test alert to ${origin}.`);
}
