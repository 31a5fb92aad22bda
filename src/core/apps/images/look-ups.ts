// The look-ups that stored revisions wait for, and their answers.
import type { ImageAnswer } from '../../../api/images.js';
import { accept, type Decision } from '../../decision.js';
import type { State } from '../../state/state.js';
import { apps, contentOf, revisionKey, valuesOf, workIn } from '../records.js';
import { resourceDeploys } from '../resources/records.js';
import { pinAll } from '../values/values.js';
import { settled, unanswered } from './pinning.js';
import { imagePins, openPins, type Pin, pinIn, type RevisionPins } from './pins.js';
import { distinct, keyOf, type Question, questionFor } from './questions.js';

export interface LookUp extends Question {
  readonly app: string;
  readonly revision: number;
  /** A failure would not fail a deploy. */
  readonly hasFallback: boolean;
}

function lookUpsOf(state: State, { app: name, revision: number, pins }: RevisionPins): LookUp[] {
  const app = apps.get(state, name);
  const revision = app?.revisions.find((kept) => kept.number === number);
  if (!app || !revision) return [];
  // A resource may be what makes the image, or its credentials.
  const isDue = revision.state === 'deploying' && resourceDeploys.get(state, name)?.state !== 'pending';
  const content = contentOf(state, app, revision);
  const open = workIn(content).filter((work) => {
    const lookUp = pinIn(pins, work.name)?.lookUp;
    return lookUp !== undefined && (isDue || (lookUp === 'postponed' && revision.state === 'live'));
  });
  if (open.length === 0) return [];
  const { values } = pinAll(state, app, content, valuesOf(state, app, number));
  return distinct(open.map((work) => questionFor(state, name, work, values))).flatMap((question) => {
    const own = open.filter(({ spec }) => keyOf(spec) === question.key).map((work) => pinIn(pins, work.name)!);
    if (!question.isAnswerable && own.every(({ lookUp }) => lookUp === 'postponed')) return [];
    return { ...question, app: name, revision: number, hasFallback: !own.some(({ isRequired }) => isRequired) };
  });
}

/** Each is to be asked once it has a cell, or else ended without an answer if none is expected. */
export function dueLookUps(state: State): LookUp[] {
  return openPins(state).flatMap((open) => lookUpsOf(state, open));
}

/** The earlier revisions that postponed it get the answer too, since their LRPs may be the ones that serve. */
export function endLookUp(
  state: State,
  { app: name, revision, key }: LookUp,
  answer: ImageAnswer | undefined,
): Decision {
  const app = apps.get(state, name);
  if (!app) return accept();
  const changes = app.revisions.flatMap((kept) => {
    const before = imagePins.get(state, revisionKey(name, kept.number));
    const work = workIn(contentOf(state, app, kept)).filter(({ spec }) => keyOf(spec) === key);
    const isEnded = (pin: Pin): boolean =>
      (pin.lookUp === 'postponed' || (pin.lookUp === 'awaited' && kept.number === revision)) &&
      work.some((one) => one.name === pin.name);
    if (!before?.pins.some(isEnded)) return [];
    const pins = before.pins.map((pin) => (!isEnded(pin) ? pin : answer ? settled(pin, answer) : unanswered(pin)));
    return imagePins.put(state, revisionKey(name, kept.number), { ...before, pins });
  });
  return accept(changes);
}
