// Two programs' answers to the same question.

const typeOf = (value) => (Array.isArray(value) ? 'array' : value === null ? 'null' : typeof value);

function* fieldsIn(value, path) {
  yield `${path}: ${typeOf(value)}`;
  if (Array.isArray(value)) for (const item of value) yield* fieldsIn(item, `${path}[]`);
  else if (typeOf(value) === 'object')
    for (const [name, item] of Object.entries(value)) yield* fieldsIn(item, `${path}.${name}`);
}

/** The fields of the first that the second has nowhere, or only in another type. */
export function lostFields(before, after, path) {
  const kept = new Set(fieldsIn(after, path));
  return [...new Set(fieldsIn(before, path))].filter((field) => !kept.has(field)).map((field) => `${field} is gone`);
}

/** The values of the first that the second lacks. It may have more, and its lists may be in another order. */
export function lostValues(before, after, path) {
  if (typeOf(before) !== typeOf(after) || typeof before !== 'object' || before === null)
    return before === after ? [] : [`${path} was ${JSON.stringify(before)}, and is ${JSON.stringify(after)}`];
  if (!Array.isArray(before))
    return Object.entries(before).flatMap(([name, value]) => lostValues(value, after[name], `${path}.${name}`));
  return before.flatMap((item, at) => {
    const lostIn = (other) => lostValues(item, other, `${path}[${at}]`);
    const lost = lostIn(after[at]);
    return lost.length === 0 || after.some((other) => lostIn(other).length === 0) ? [] : lost;
  });
}
