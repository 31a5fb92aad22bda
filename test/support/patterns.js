import { expect } from 'vitest';

// `toMatchObject` takes a pattern for an object without keys, which every value matches. Here it must match the text.
expect.addEqualityTesters([
  (actual, wanted) =>
    wanted instanceof RegExp && !(actual instanceof RegExp)
      ? typeof actual === 'string' && actual.search(wanted) >= 0
      : undefined,
]);
