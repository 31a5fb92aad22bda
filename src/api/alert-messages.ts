// What is posted. Slack and Mattermost show `text`, and a program reads the rest.
import type * as z from 'zod';
import { headlineOf, problem } from './problems.js';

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
