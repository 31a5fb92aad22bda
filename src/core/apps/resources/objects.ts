// Whether two resources are about one object. No protocol says, so this errs towards "the same": that leaves an object
// behind, and says so, where the opposite mistake would delete one that is in use.
import type { State } from '../../state/state.js';
import { type ProviderSetup, type ResourceRecord, resources } from './records.js';

type Attributes = Readonly<Record<string, unknown>>;
export type Holder = Pick<ResourceRecord, 'app' | 'name' | 'type' | 'provider' | 'object'>;

/** A provider's settings that say where it works, and not how or as whom. */
const LOCATING =
  /^(host|hostname|port|address|server|region|project)$|(^|_)(url|uri|endpoints?)$|^(account|subscription)_id$/;
/** An id is unique only within these. */
const SCOPES = ['arn', 'bucket', 'database', 'location', 'namespace', 'path', 'project', 'region', 'zone'];
/** What providers give for an id that they have no use for. */
const NO_IDS: unknown[] = ['none', 'static', '-'];
const LONGEST_NAME = 1024;

const isText = (value: unknown): value is string => typeof value === 'string' && value !== '';
const valuesOf = ({ object }: Holder): Attributes => (object as { values?: Attributes } | null)?.values ?? {};
const identityOf = ({ object }: Holder): unknown => (object as { identity?: string } | null)?.identity;

function idOf(holder: Holder): string | undefined {
  const { id } = valuesOf(holder);
  return typeof id === 'number' || (isText(id) && !NO_IDS.includes(id)) ? String(id) : undefined;
}

/** One spelling of an address or a path. */
const plain = (value: unknown): string =>
  String(value)
    .replace(/\blocalhost\b|\[?::1\]?/i, '127.0.0.1')
    .replace(/\/+$/, '');

/** What only one of the two gives may be the other's default, and so is no difference. */
function differ(one: unknown, other: unknown): boolean {
  if (one == null || other == null || one === '' || other === '') return false;
  if (typeof one === 'symbol' || typeof other === 'symbol') return false;
  if (typeof one !== 'object' && typeof other !== 'object') return plain(one) !== plain(other);
  if (typeof one !== 'object' || typeof other !== 'object') return false;
  return Object.entries(one).some(([key, item]) => differ(item, (other as Attributes)[key]));
}

export const isLocating = (setting: string): boolean => LOCATING.test(setting);

export function areApart(one: ProviderSetup, other: ProviderSetup): boolean {
  return (
    one.name !== other.name ||
    Object.keys(one.config).some((key) => isLocating(key) && differ(one.config[key], other.config[key]))
  );
}

/** A file's id is often the checksum of what it holds. Each app has a working folder of its own. */
function fileOf(app: string, { filename }: Attributes): string | undefined {
  if (!isText(filename)) return undefined;
  return filename.startsWith('/') ? filename.replace(/\/(\.?\/)+/g, '/') : `${app}/${filename.replace(/^\.\//, '')}`;
}

const isFile = (holder: Holder): boolean => holder.provider.name === 'local' && isText(valuesOf(holder).filename);

/** Two records of one object have one of these in common. */
function marksOf(holder: Holder): string[] {
  if (!holder.object) return [];
  const values = valuesOf(holder);
  if (isFile(holder)) return [`file ${fileOf(holder.app, values)}`];
  const marks = [idOf(holder) ?? (isText(values.name) ? values.name : JSON.stringify(values)), identityOf(holder)];
  return marks.filter(isText).map((mark) => `${holder.type} ${mark}`);
}

const withMark = resources.index(marksOf);
/** By provider. */
const beingMade = resources.index(({ planned, provider }) => planned && provider.name);
const beingDeleted = resources.index(({ stage, provider }) => (stage === 'deleting' ? provider.name : undefined));

export function isSameObject(one: Holder, other: Holder): boolean {
  const [mine, theirs, marks] = [valuesOf(one), valuesOf(other), marksOf(other)];
  return (
    marksOf(one).some((mark) => marks.includes(mark)) &&
    !areApart(one.provider, other.provider) &&
    !SCOPES.some((name) => differ(mine[name], theirs[name]))
  );
}

/** Whether one object names the other by the last word of that one's type, as a schema's `database` does. */
export function liesIn(inner: Holder, outer: Holder): boolean {
  const [mine, theirs] = [valuesOf(inner), valuesOf(outer)];
  const kind = outer.type
    .replace(/_v\d+$/, '')
    .split('_')
    .at(-1)!;
  const names = [idOf(outer), theirs.name].filter(isText);
  return (
    inner.type !== outer.type &&
    [kind, `${kind}_id`, `${kind}_name`].some((attribute) => names.includes(mine[attribute] as string)) &&
    !areApart(inner.provider, outer.provider) &&
    !SCOPES.some((name) => name !== 'arn' && name !== 'path' && differ(mine[name], theirs[name]))
  );
}

/** The part of a plan that may name an object. */
export function namesIn(planned: Attributes): Record<string, string> {
  const names = Object.entries(planned).filter(([, value]) => isText(value) && value.length <= LONGEST_NAME);
  return Object.fromEntries(names) as Record<string, string>;
}

/** Whether a resource that is yet to be made has the names that the holder's id is made of. */
export function asksFor(wanted: Omit<Holder, 'object'> & Pick<ResourceRecord, 'planned'>, holder: Holder): boolean {
  const { planned } = wanted;
  if (!planned || !holder.object) return false;
  const values = valuesOf(holder);
  if (isFile(holder))
    return wanted.provider.name === 'local' && fileOf(wanted.app, planned) === fileOf(holder.app, values);
  const id = idOf(holder) ?? (isText(values.name) ? values.name : '');
  // An id ends in the object's own name, after those of what holds it.
  const own = Object.keys(planned).filter((name) => planned[name] === values[name] && id.endsWith(planned[name]!));
  if (own.length === 0 || wanted.type !== holder.type || areApart(wanted.provider, holder.provider)) return false;
  const words = (text: string): string => ` ${text.replace(/[\s.:/,|_]+/g, ' ').trim()} `;
  const parts = Object.entries(namesIn(values)).filter(
    ([name, text]) => name in planned && words(id).includes(words(text)),
  );
  const shared = parts.filter(([name, text]) => planned[name] === text);
  return (
    shared.some(([name]) => own.includes(name)) &&
    parts.every(([, text]) => shared.some(([, other]) => other === text)) &&
    !SCOPES.some((name) => differ(planned[name], values[name]))
  );
}

function othersBeside({ app, name }: Holder, records: ReadonlyMap<string, ResourceRecord>): ResourceRecord[] {
  return [...records.values()].filter((other) => other.app !== app || other.name !== name);
}

/** Another resource, of any app, that has this object and is not giving it up at this moment. */
export function sharerOf(
  state: State,
  holder: Holder,
  isLeftOut?: (other: ResourceRecord) => boolean,
): ResourceRecord | undefined {
  const isLeaving = ({ stage, planned }: ResourceRecord): boolean =>
    stage === 'deleting' || (stage === 'replacing' && planned !== undefined);
  return marksOf(holder)
    .flatMap((mark) => othersBeside(holder, withMark(state, mark)))
    .find((other) => !isLeaving(other) && isSameObject(holder, other) && !isLeftOut?.(other));
}

/** Whether another resource is being made with this object's names, or has failed to be. */
export function isAskedFor(state: State, holder: Holder): boolean {
  return othersBeside(holder, beingMade(state, holder.provider.name)).some(
    (other) => !other.unwanted && asksFor(other, holder),
  );
}

/** A resource whose object is being deleted under the names that this one is about to take. */
export function deletingWhat(
  state: State,
  wanted: Holder & Pick<ResourceRecord, 'planned'>,
): ResourceRecord | undefined {
  return othersBeside(wanted, beingDeleted(state, wanted.provider.name)).find(
    (other) => asksFor(wanted, other) || isSameObject(wanted, other),
  );
}
