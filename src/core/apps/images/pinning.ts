// Which images a new revision keeps, and which it looks up again.
import type { ImageAnswer } from '../../../api/images.js';
import { inputsOf } from '../../../manifest/build-workloads.js';
import { same, type Spec, type Work } from '../../../manifest/manifest.js';
import type { State } from '../../state/state.js';
import { type App, contentOf, type Revision, revisionIn, type Values, workIn } from '../records.js';
import { type Pin, pinIn, pinsOf } from './pins.js';
import { distinct, keyOf, type Question, questionFor } from './questions.js';

const NO_CELL = 'no cell that could run it is available to ask its registry';

export interface ImageOptions {
  /** The revision whose images it keeps. By default the deploying one's, then the live one's. */
  readonly from?: number;
  /** Every tag is looked up again. */
  readonly pull?: boolean;
  /** The results of look-ups that the server made before the deploy, by the question's key. */
  readonly answers?: ReadonlyMap<string, ImageAnswer>;
}

/** The part of a deploy's request that decides its images and builds. */
export interface RevisionRequest {
  readonly content: Revision;
  readonly secrets: Values;
  readonly restarts?: readonly string[];
  readonly images?: ImageOptions;
}

/** A revision that a new one may take images from. */
interface Base {
  readonly content: Revision;
  readonly pins: readonly Pin[];
}

/** The pin once its look-up is over. A failure leaves what it had to fall back on. */
export function settled({ lookUp, fault, ...pin }: Pin, answer: ImageAnswer): Pin {
  if (!('fault' in answer)) return { name: pin.name, image: pin.image, found: answer };
  const found = pin.found ?? answer.last;
  return { ...pin, found, isRequired: found ? undefined : pin.isRequired, fault: answer.fault };
}

/** The pin when no cell can be asked. Without a digest the work starts by its tag, as soon as there is a cell for it. */
export function unanswered({ isRequired, ...pin }: Pin): Pin {
  return pin.found ? settled(pin, { fault: NO_CELL }) : { ...pin, lookUp: 'postponed' };
}

function basesOf(state: State, app: App, from: number | undefined): Base[] {
  const named = app.revisions.find(({ number }) => number === from);
  return (named ? [named] : [revisionIn(app, 'deploying'), revisionIn(app, 'live')])
    .filter((revision) => revision !== undefined)
    .map((revision) => ({ content: contentOf(state, app, revision), pins: pinsOf(state, app.name, revision.number) }));
}

/** Whether it is `apply --pull`. A restart looks tags up too, but never builds. */
export function renewsBuilds({ images, restarts = [] }: Pick<RevisionRequest, 'images' | 'restarts'>): boolean {
  return images?.pull === true && restarts.length === 0;
}

/** The part of a spec that decides whether its pin is kept. Built work keeps its base image until it is built again. */
const decisive = (spec: Spec): unknown => (spec.buildOnce ? inputsOf(spec) : spec);

/** The pin of work that is as it was. Undefined if it has changed, or its image was never found. */
function keptPin(bases: readonly Base[], { name, spec }: Work): Pin | undefined {
  const base = bases.find(({ content }) =>
    workIn(content).some((was) => was.name === name && same(decisive(was.spec), decisive(spec))),
  );
  const { fault, ...pin } = pinIn(base?.pins ?? [], name) ?? { name, image: spec.image! };
  if (!base || (fault && pin.isRequired)) return undefined;
  return pin.found ? pin : { ...pin, fault };
}

function awaitedPin(bases: readonly Base[], content: Revision, { name, spec: { image } }: Work): Pin {
  const pinned = bases.flatMap(({ pins }) => pins).filter((pin) => pin.image === image && pin.found);
  const found = (pinIn(pinned, name) ?? pinned[0])?.found;
  // The cells that ran it by its tag fall back on what they last pulled.
  const ranByTag = bases.some((base) =>
    workIn(base.content).some((was) => was.spec.image === image && !pinIn(base.pins, was.name)?.isRequired),
  );
  const startsNow = content.services.some(
    (one) => (one.name === name && one.instances > 0) || one.after?.includes(name),
  );
  return { name, image: image!, found, lookUp: 'awaited', isRequired: (!found && !ranByTag && startsNow) || undefined };
}

/** Each service and job that has an image, with its pin and, if that is to be looked up, the question. */
function pinsWithQuestions(state: State, app: App, request: RevisionRequest): { pin: Pin; question?: Question }[] {
  const { content, secrets, restarts = [], images: { from, pull, answers } = {} } = request;
  const imaged = workIn(content).filter(({ spec }) => spec.image !== undefined);
  if (imaged.length === 0) return [];
  const bases = basesOf(state, app, from);
  const isRenewed = ({ name, spec }: Work): boolean =>
    spec.buildOnce ? renewsBuilds(request) : pull === true || restarts.includes(name);
  const kept = new Map(imaged.map((work) => [work, isRenewed(work) ? undefined : keptPin(bases, work)]));
  // A migration must be of the same image as the service that it runs for.
  const renewed = new Set(content.services.filter((one) => !kept.get(one)).map(({ spec }) => spec.image));
  for (const job of content.jobs) if (renewed.has(job.spec.image) && !job.spec.buildOnce) kept.delete(job);

  return imaged.map((work) => {
    const pin = kept.get(work) ?? awaitedPin(bases, content, work);
    if (pin.lookUp !== 'awaited') return { pin };
    const answer = answers?.get(keyOf(work.spec));
    if (answer) return { pin: settled(pin, answer) };
    const question = questionFor(state, app.name, work, secrets);
    return question.isAnswerable ? { pin, question } : { pin: unanswered(pin) };
  });
}

export function pinsFor(state: State, app: App, request: RevisionRequest): Pin[] {
  return pinsWithQuestions(state, app, request).map(({ pin }) => pin);
}

/** The questions that a deploy of this request would wait for. */
export function questionsFor(state: State, app: App, request: RevisionRequest): Question[] {
  return distinct(pinsWithQuestions(state, app, request).flatMap(({ question }) => question ?? []));
}
