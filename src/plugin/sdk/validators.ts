// No message quotes the value, which may be a secret.
import { isDeepStrictEqual } from 'node:util';

type Validator<T> = (value: T) => string | undefined;
type Scalar = string | number | bigint | boolean;
type Widened<T> = T extends string ? string : T extends number ? number : T extends bigint ? bigint : boolean;
type Bound = number | bigint;

const listed = (values: Scalar[]): string =>
  values.map((value) => (typeof value === 'string' ? JSON.stringify(value) : value)).join(', ');

function rangeProblem(amount: Bound, min: Bound, max: Bound): string | undefined {
  if (amount >= min && amount <= max) return undefined;
  if (min === max) return `exactly ${min}`;
  if (max === Infinity) return `at least ${min}`;
  return min === -Infinity ? `at most ${max}` : `from ${min} to ${max}`;
}

function between(min: Bound, max: Bound): Validator<Bound> {
  if (!(min <= max)) throw new Error(`no number is between ${min} and ${max}`);
  return (value) => {
    const wanted = rangeProblem(value, min, max);
    return wanted && `must be ${wanted}`;
  };
}

function length(min: number, max = Infinity): Validator<string | object> {
  if (!(min <= max)) throw new Error(`no length is between ${min} and ${max}`);
  return (value) => {
    const isText = typeof value === 'string';
    const wanted = rangeProblem((isText ? [...value] : Object.keys(value)).length, min || -Infinity, max);
    return wanted && `must have ${wanted} ${isText ? 'character' : 'element'}${wanted.endsWith(' 1') ? '' : 's'}`;
  };
}

/** Functions for the `validate` option. */
export const validators = {
  oneOf:
    <T extends Scalar>(...allowed: T[]): Validator<Widened<T>> =>
    (value) =>
      allowed.some((one: Scalar) => one === value) ? undefined : `must be one of ${listed(allowed)}`,
  noneOf:
    <T extends Scalar>(...refused: T[]): Validator<Widened<T>> =>
    (value) =>
      refused.some((one: Scalar) => one === value) ? `must be none of ${listed(refused)}` : undefined,
  /** Both ends are allowed. */
  between,
  atLeast: (min: Bound): Validator<Bound> => between(min, Infinity),
  atMost: (max: Bound): Validator<Bound> => between(-Infinity, max),
  integer: (): Validator<number> => (value) => (Number.isInteger(value) ? undefined : 'must be a whole number'),
  /** Counts the code points of a string, or the elements of a collection. */
  length,
  // Unlike `test`, `search` keeps no position between calls.
  matches:
    (pattern: RegExp, problem = `must match ${pattern}`): Validator<string> =>
    (value) =>
      value.search(pattern) === -1 ? problem : undefined,
  unique: (): Validator<readonly unknown[]> => (items) => {
    const repeated = items.findIndex(
      (item, index) => items.findIndex((other) => isDeepStrictEqual(item, other)) < index,
    );
    return repeated === -1 ? undefined : `must hold nothing twice, and element ${repeated} repeats an earlier one`;
  },
  all:
    <T>(...all: Validator<T>[]): Validator<T> =>
    (value) =>
      all.flatMap((validate) => validate(value) || []).join(', and ') || undefined,
  any:
    <T>(...all: Validator<T>[]): Validator<T> =>
    (value) => {
      const problems = all.map((validate) => validate(value));
      return problems.every(Boolean) ? problems.join(', or ') : undefined;
    },
};
