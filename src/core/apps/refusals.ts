// The refusals for names that do not exist, each with a hint.
import { nearest } from '../../manifest/names.js';
import { refuse, type Refused } from '../decision.js';
import type { State } from '../state/state.js';
import { apps } from './records.js';

function describeRawWork(state: State, guid: string): string | undefined {
  const [lrp, task] = [state.desired.get(guid), state.tasks.get(guid)];
  if (!(lrp ?? task) || (lrp ?? task)!.policy?.owner) return undefined;
  const [kind, command] = lrp ? ['an LRP', 'lrp instances'] : ['a task', 'task get'];
  return `That is ${kind} from the BBS API: see \`skep ${command} ${guid}\` and \`skep why ${guid}\`.`;
}

export function noSuchApp(state: State, name: string): Refused {
  const similar = nearest(name, [...apps.all(state).keys()]);
  const lack = `there is no app ${JSON.stringify(name)}.`;
  const isTypo = similar?.close && similar.name !== name;
  const typo = isTypo ? { app: similar.name, message: `${lack} Did you mean "${similar.name}"?` } : undefined;
  const raw = describeRawWork(state, name);
  const naming = raw ? { app: undefined, message: `${lack} ${raw}` } : typo;
  return { ok: false, error: { type: 'ResourceNotFound', message: `${lack} skep status lists them.`, naming } };
}

export function noSuchWork(app: string, kind: string, name: string, known: readonly string[]): Refused {
  const hint = known.length > 0 ? `It has ${known.join(', ')}.` : 'It has none.';
  return refuse('ResourceNotFound', `${app} has no ${kind} ${JSON.stringify(name)}. ${hint}`);
}
