// What a document holds once it is read. It is not in document.ts, so that importing it loads no YAML parser.

/** Every scalar is the text as typed, so `007` and `no` stay what they are. Null is a key with nothing after it. */
export type Value = string | null | Value[] | Mapping;
export interface Mapping {
  [key: string]: Value;
}

export function isMapping(value: unknown): value is Mapping {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

/** Anything but a mapping counts as an empty one. */
export function mappingIn(value: Value | undefined): Mapping {
  return isMapping(value) ? value : {};
}
