// A definition is also the `this` of its handlers, so it may hold members of the author's own beside the SDK's keys.

export type Members = Map<string, PropertyDescriptor>;

/** The object and its prototypes, short of those that every object has. */
const layersOf = (object: object | null): object[] =>
  object === null || object === Object.prototype ? [] : [...layersOf(Object.getPrototypeOf(object)), object];

/** Inherited ones too. They are descriptors, so that no getter runs. */
export function membersOf(definition: object): Members {
  const all = layersOf(definition).flatMap((layer) => Object.entries(Object.getOwnPropertyDescriptors(layer)));
  return new Map(all.filter(([name]) => name !== 'constructor'));
}

/** Whether the code of another member names this one. */
export function isUsed(definition: object, name: string): boolean {
  const word = `${name.replace(/\W/g, '\\$&')}(?![\\w$])`;
  const holds = (code: unknown, pattern: string): boolean =>
    typeof code === 'function' && new RegExp(pattern).test(Function.prototype.toString.call(code));
  const others = [...membersOf(definition)].filter(([other]) => other !== name);
  return (
    others.some(([, { value, get }]) => holds(value ?? get, `(?<![\\w$])${word}`)) ||
    // Only the text of a class shows its private methods. It declares every member too, so a mere mention is no use.
    layersOf(definition).some((layer) => holds(layer.constructor, `this\\.${word}`))
  );
}

function spellingsOf(name: string): string[] {
  const word = name.toLowerCase().replaceAll('_', '');
  return [word, ...Array.from(word, (_, at) => word.slice(0, at) + word.slice(at + 1))];
}

/** Whether two names differ only in case, underscores and one letter that is added, lost, changed or moved. */
export function isTypo(typed: string, name: string): boolean {
  const spellings = spellingsOf(name);
  return spellingsOf(typed).some((spelling) => spellings.includes(spelling));
}
