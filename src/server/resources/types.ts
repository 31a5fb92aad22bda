// Terraform's types, for values that are not known yet. Known ones are checked by converting them.
import { typeAt, type ValueType } from '../../plugin/values/schema.js';

const isSequence = ([kind]: ValueType): boolean => kind === 'list' || kind === 'set' || kind === 'tuple';
const isMapping = ([kind]: ValueType): boolean => kind === 'map' || kind === 'object';

export function describeType(type: ValueType): string {
  if (typeof type === 'string') return type === 'bool' ? 'true or false' : `a ${type}`;
  if (type[0] === 'object') return `an object of ${Object.keys(type[1]).sort().join(', ')}`;
  if (type[0] === 'tuple') return `a list of ${type[1].length}`;
  return `a ${type[0]} of ${typeof type[1] === 'string' ? type[1] : type[1][0]}s`;
}

/** Follows a path for as many steps as the type has a place for. */
export function typeWithin(whole: ValueType, path: readonly string[]): { type: ValueType; steps: number } {
  let type = whole;
  for (const [steps, key] of path.entries()) {
    if (type === 'dynamic') break;
    const has =
      type[0] === 'object'
        ? Object.hasOwn(type[1] as object, key)
        : isSequence(type)
          ? /^\d+$/.test(key)
          : isMapping(type);
    if (!has) return { type, steps };
    type = typeAt(type, key);
  }
  return { type, steps: path.length };
}

/** The type of what a `with` holds under this key. A list's only block may be written without the list, and the reverse. */
export function typeUnder(type: ValueType, key: string | number): ValueType {
  if (typeof key === 'number') return isMapping(type) ? type : typeAt(type, key);
  return typeAt(isSequence(type) ? typeAt(type, 0) : type, key);
}

/** `maybe` if that depends on the value, as for a string that is to be a number. */
export type Fit = 'yes' | 'maybe' | 'no';

const worst = (fits: Fit[]): Fit => (fits.includes('no') ? 'no' : fits.includes('maybe') ? 'maybe' : 'yes');

function partsOf(type: Exclude<ValueType, string>): [key: string | undefined, ValueType][] {
  if (type[0] === 'object' || type[0] === 'tuple') return Object.entries(type[1]);
  return [[undefined, type[1]]];
}

export function fitOf(given: ValueType, wanted: ValueType): Fit {
  if (given === wanted || given === 'dynamic' || wanted === 'dynamic') return 'yes';
  if (typeof given === 'string' || typeof wanted === 'string') {
    if (typeof given !== typeof wanted) return 'no';
    return wanted === 'string' ? 'yes' : given === 'string' ? 'maybe' : 'no';
  }
  if (isSequence(given) && isMapping(wanted)) return worst(partsOf(given).map(([, part]) => fitOf(part, wanted)));
  if (isMapping(given) && isSequence(wanted))
    return typeAt(wanted, 0)[0] === 'object' ? fitOf(given, typeAt(wanted, 0)) : 'no';
  return worst(
    partsOf(given).map(([key, part]) => {
      if (wanted[0] !== 'object' && wanted[0] !== 'tuple') return fitOf(part, wanted[1]);
      if (key === undefined) return 'maybe';
      return Object.hasOwn(wanted[1], key) ? fitOf(part, typeAt(wanted, key)) : 'no';
    }),
  );
}
