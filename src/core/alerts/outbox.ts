// Messages wait here until the webhook has taken them. They are stored, so a failover loses none.
import * as z from 'zod';
import { accept, type Change, type Decision } from '../decision.js';
import type { State } from '../state/state.js';
import { Table } from '../state/table.js';

/** Beyond this the oldest are dropped. */
const MAX_WAITING = 200;

const waitingMessage = z.object({
  /** Its place in the order. */
  number: z.int(),
  /** The request's body. */
  body: z.string(),
});
export type WaitingMessage = Readonly<z.infer<typeof waitingMessage>>;

/** By the message's id. */
export const outbox = new Table<WaitingMessage>('alert-message', waitingMessage);

/** Why the webhook did not take the last message. It has one entry at most. */
export const deliveryFailures = new Table<string>('alert-failure', 'volatile');

/** The oldest first. */
export function waitingIn(state: State): [id: string, message: WaitingMessage][] {
  return [...outbox.all(state)].sort(([, a], [, b]) => a.number - b.number);
}

export function enqueue(state: State, messages: readonly { readonly messageId: string }[]): Change[] {
  const waiting = waitingIn(state);
  const first = (waiting.at(-1)?.[1].number ?? 0) + 1;
  const dropped = waiting.slice(0, Math.max(0, waiting.length + messages.length - MAX_WAITING));
  return [
    ...dropped.map(([id]) => outbox.put(state, id, undefined)),
    ...messages.map((one, at) => outbox.put(state, one.messageId, { number: first + at, body: JSON.stringify(one) })),
  ];
}

/** `done` is a message that needs no further attempt. */
export function noteDelivery(state: State, { done, failure }: { done?: string; failure?: string }): Decision {
  const changes = [
    ...(done === undefined ? [] : [outbox.put(state, done, undefined)]),
    deliveryFailures.put(state, '', failure),
  ];
  return accept(changes.filter(({ before, after }) => before !== after));
}
