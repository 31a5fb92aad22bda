// Go tells a list or map that was never set from an empty one, in JSON and in a few rules. Protobuf does not, so the
// difference is kept beside the value, where it disturbs no comparison.
const explicitlyEmpty = new WeakSet<object>();

/** Records that a list or map was given, even if it is empty. */
export function given<Collection extends object>(collection: Collection): Collection {
  if (isEmpty(collection)) explicitlyEmpty.add(collection);
  return collection;
}

export function isEmpty(collection: object): boolean {
  if (Array.isArray(collection)) return collection.length === 0;
  for (const key in collection) if (Object.hasOwn(collection, key)) return false;
  return true;
}

export function isNil(collection: object): boolean {
  return isEmpty(collection) && !explicitlyEmpty.has(collection);
}
