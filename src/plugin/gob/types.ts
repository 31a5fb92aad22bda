/** A Go type, as far as gob cares. Structs match by field name, so no type needs a name. */
export type GobType =
  | { readonly kind: BasicKind }
  | { readonly kind: 'slice'; readonly element: GobType }
  | { readonly kind: 'map'; readonly element: GobType }
  | { readonly kind: 'struct'; readonly fields: Record<string, GobType> }
  | { readonly kind: 'self-encoding' };

export const BASIC_IDS = { bool: 1, int: 2, uint: 3, float: 4, bytes: 5, string: 6, complex: 7, interface: 8 } as const;
export type BasicKind = Exclude<keyof typeof BASIC_IDS, 'complex'>;
export const FIRST_USER_ID = 65;

/** Levels of nesting. A level of configuration takes two: the interface and what it holds. */
export const MAX_GOB_DEPTH = 160;

export const bool: GobType = { kind: 'bool' };
export const int: GobType = { kind: 'int' };
export const uint: GobType = { kind: 'uint' };
export const float: GobType = { kind: 'float' };
export const bytes: GobType = { kind: 'bytes' };
export const string: GobType = { kind: 'string' };
export const any: GobType = { kind: 'interface' };
export const selfEncoding: GobType = { kind: 'self-encoding' };
export const sliceOf = (element: GobType): GobType => ({ kind: 'slice', element });
/** Keys are strings: the protocol sends no other kind. */
export const mapOf = (element: GobType): GobType => ({ kind: 'map', element });
export const struct = (fields: Record<string, GobType>): GobType => ({ kind: 'struct', fields });

export class GobError extends Error {
  constructor(problem: string) {
    super(`gob: ${problem}`);
  }
}

/** What a type that encodes itself wrote. */
export class SelfEncoded {
  constructor(readonly bytes: Uint8Array) {}
}
