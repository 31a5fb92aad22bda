import type * as z from 'zod';

/** The path of a field of `stored` that parsing dropped. */
function droppedField(stored: unknown, parsed: unknown): string[] | undefined {
  if (stored === parsed || typeof stored !== 'object' || stored === null) return undefined;
  for (const [name, value] of Object.entries(stored)) {
    // Users name the keys of some records, and the parser skips this one.
    if (name === '__proto__') continue;
    const rest = Object.hasOwn(parsed as object, name) ? droppedField(value, Reflect.get(parsed as object, name)) : [];
    if (rest) return [name, ...rest];
  }
  return undefined;
}

/** How a stored value differs from its schema. An unknown field counts, since a renamed one would be lost unseen. */
export function mismatchOf(schema: z.ZodType, stored: unknown): string | undefined {
  const { data, error } = schema.safeParse(stored);
  if (error) return error.issues.map(({ path, message }) => `${path.join('.')}: ${message}`).join('; ');
  const dropped = droppedField(stored, data);
  return dropped && `${dropped.join('.')}: unknown field`;
}
