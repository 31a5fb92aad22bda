// What a package's declarations promised and a later one's do not. Assignability cannot tell: a class with a private
// field is like no other, methods take narrower arguments unchecked, and a message that gains a field would count.
import { join } from 'node:path';
import ts from 'typescript';
import { ROOT } from '../../support/cluster.js';

const { SymbolFlags, TypeFlags } = ts;
const OPTIONS = {
  ...{ strict: true, module: ts.ModuleKind.NodeNext, target: ts.ScriptTarget.ES2023 },
  ...{ types: ['node'], typeRoots: [join(ROOT, 'node_modules/@types')] },
};
/** A generic type may make a new type at each level, for ever. */
const MAX_DEPTH = 12;

/** A program gives an `input` and is given an `output`. A type that is only `named` may be either. */
const OPPOSITE = { input: 'output', output: 'input', named: 'input' };

const isOptional = (symbol) => (symbol.flags & SymbolFlags.Optional) !== 0;
const isPublic = ({ name, valueDeclaration: declaration }) =>
  !name.startsWith('#') && !(declaration && ts.getCombinedModifierFlags(declaration) & ts.ModifierFlags.Private);
/** A well-known symbol's name ends in a number that differs between packages. */
const keyOf = ({ name }) => name.replace(/@\d+$/, '');

class Comparison {
  #results = new Map();
  #depth = 0;

  constructor(program, roots) {
    this.checker = program.getTypeChecker();
    this.isOwnFile = ({ fileName }) =>
      roots.some((root) => fileName.startsWith(root) && !fileName.slice(root.length).includes('/node_modules/'));
  }

  /** Each break begins with its path from these types. */
  breaks(before, after, side) {
    const key = `${before.id} ${after.id} ${side}`;
    if (before === after || this.#depth > MAX_DEPTH) return [];
    if (this.#results.has(key)) return this.#results.get(key);
    this.#results.set(key, []);
    this.#depth++;
    const found = this.#unionBreaks(this.#formsOf(before), this.#formsOf(after), side);
    this.#depth--;
    // A few are enough: a message that many others hold would be reported on every path to it.
    return this.#results.set(key, found.slice(0, 5)).get(key);
  }

  #within(step, before, after, side) {
    return this.breaks(before, after, side).map((found) => step + found);
  }

  /** A type parameter, or a type that is computed from one, stands for its constraint. */
  #formsOf(type) {
    const { checker } = this;
    const known = checker.getBaseConstraintOfType(type) ?? (type.flags & TypeFlags.Instantiable ? undefined : type);
    return known?.isUnion() ? known.types : [known ?? checker.getUnknownType()];
  }

  #isObject(type) {
    return type.isIntersection() ? type.types.every((part) => this.#isObject(part)) : !!(type.flags & TypeFlags.Object);
  }

  /** What tells the members of a union apart without a look inside. */
  #labelOf(type) {
    if (type.flags & TypeFlags.EnumLiteral) return JSON.stringify(type.value);
    if (!this.#isObject(type)) return this.checker.typeToString(type);
    if (this.checker.isArrayType(type) || this.checker.isTupleType(type)) return 'an array';
    const { name = '__', declarations = [] } = type.symbol ?? {};
    const isForeign = !name.startsWith('__') && !declarations.some((node) => this.isOwnFile(node.getSourceFile()));
    return isForeign ? name : 'an object';
  }

  #kindOf(type) {
    if (type.flags & TypeFlags.EnumLiteral) return typeof type.value;
    return this.#labelOf(this.checker.getBaseTypeOfLiteralType(type));
  }

  #unionBreaks(oldForms, newForms, side) {
    const isAnything = ({ flags }) => flags & (TypeFlags.Any | TypeFlags.Unknown);
    if (side !== 'output' && newForms.some(isAnything)) return [];
    if (side === 'output' && oldForms.some(isAnything)) return [];
    const lost = oldForms.flatMap((form) => {
      const labels = [this.#labelOf(form), this.#kindOf(form)];
      const heirs = newForms.filter((other) => labels.includes(this.#labelOf(other)));
      if (heirs.length > 0) return this.#isObject(form) ? this.#nearest(form, heirs, side) : [];
      // A result that is now always there takes nothing from anyone.
      const isAbsence = side === 'output' && form.flags & (TypeFlags.Undefined | TypeFlags.Void);
      return isAbsence || form.flags & TypeFlags.Never ? [] : ` can no longer be ${labels[0]}`;
    });
    if (side !== 'output' || oldForms.some(({ flags }) => flags & TypeFlags.Void)) return lost;
    const kinds = new Set(oldForms.map((form) => this.#kindOf(form)));
    const strange = new Set(newForms.map((form) => this.#kindOf(form)).filter((kind) => !kinds.has(kind)));
    return [...lost, ...[...strange].map((kind) => ` may now be ${kind}`)];
  }

  /** The breaks of the heir that has the fewest. One with the same literal fields is the only one that is tried. */
  #nearest(before, heirs, side) {
    const tagsOf = (type) =>
      type.getProperties().flatMap((property) => {
        const { value } = this.checker.getNonNullableType(this.checker.getTypeOfSymbol(property));
        return typeof value === 'string' ? `${property.name}=${value}` : [];
      });
    const namesake = heirs.length > 1 && heirs.filter((heir) => String(tagsOf(heir)) === String(tagsOf(before)));
    const tried = namesake.length > 0 ? namesake : heirs;
    return tried.map((heir) => this.#objectBreaks(before, heir, side)).sort((a, b) => a.length - b.length)[0];
  }

  #objectBreaks(before, after, side) {
    const { checker } = this;
    if (this.#labelOf(before) !== 'an object') {
      const [oldArguments, newArguments] = [before, after].map((type) =>
        type.target ? checker.getTypeArguments(type) : [],
      );
      return oldArguments.flatMap((type, at) =>
        this.#within('<>', type, newArguments[at] ?? newArguments[0] ?? type, side),
      );
    }
    const [oldValues, newValues] = [before.getStringIndexType(), after.getStringIndexType()];
    return [
      ...this.#propertyBreaks(before, after, side),
      ...(oldValues ? (newValues ? this.#within('.*', oldValues, newValues, side) : ['.* is gone']) : []),
      ...this.#overloadBreaks(before.getCallSignatures(), after.getCallSignatures(), side),
      ...this.#overloadBreaks(before.getConstructSignatures(), after.getConstructSignatures(), side),
    ];
  }

  #propertyBreaks(before, after, side) {
    const [oldOnes, newOnes] = [before, after].map(
      (type) => new Map(type.getProperties().flatMap((symbol) => (isPublic(symbol) ? [[keyOf(symbol), symbol]] : []))),
    );
    const lost = [...oldOnes].flatMap(([name, symbol]) => {
      if (!newOnes.has(name)) return `.${name} is gone`;
      const [oldType, newType] = [symbol, newOnes.get(name)].map((one) => this.checker.getTypeOfSymbol(one));
      return this.#within(`.${name}`, oldType, newType, side);
    });
    // Whole messages and instances of classes are made by the library, which fills in what is new.
    const isMade = oldOnes.has('$typeName') || before.symbol?.flags & SymbolFlags.Class;
    if (side !== 'input' || isMade) return lost;
    const demanded = [...newOnes].filter(([name, symbol]) => !oldOnes.has(name) && !isOptional(symbol));
    return [...lost, ...demanded.map(([name]) => `.${name} is now required`)];
  }

  #overloadBreaks(oldOnes, newOnes, side) {
    return oldOnes.flatMap((before) => {
      const tried = newOnes.map((after) => this.#signatureBreaks(before, after, side));
      return tried.sort((a, b) => a.length - b.length)[0] ?? ' can no longer be called';
    });
  }

  #signatureBreaks(before, after, side) {
    const asksMore = side !== 'input' && after.minArgumentCount > before.minArgumentCount;
    const parameters = before.parameters.flatMap((parameter, at) => {
      if (!after.parameters[at]) return `(${parameter.name}) is gone`;
      const [oldType, newType] = [before, after].map((signature) => this.checker.getParameterType(signature, at));
      return this.#within(`(${parameter.name})`, oldType, newType, OPPOSITE[side]);
    });
    const result = this.#within('()', before.getReturnType(), after.getReturnType(), side);
    return [...(asksMore ? ['() needs more arguments'] : []), ...parameters, ...result];
  }

  exportBreaks(before, after, path) {
    const { checker } = this;
    const resolved = (symbol) => (symbol.flags & SymbolFlags.Alias ? checker.getAliasedSymbol(symbol) : symbol);
    const heirs = new Map(checker.getExportsOfModule(after).map((symbol) => [symbol.name, resolved(symbol)]));
    return checker.getExportsOfModule(before).flatMap((exported) => {
      const [symbol, heir, name] = [resolved(exported), heirs.get(exported.name), `${path}.${exported.name}`];
      const compared = (meaning, typeOf, side) => {
        if (!(symbol.flags & meaning)) return [];
        return heir?.flags & meaning ? this.#within(name, typeOf(symbol), typeOf(heir), side) : [`${name} is gone`];
      };
      if (heir && symbol.flags & SymbolFlags.Module) return this.exportBreaks(symbol, heir, name);
      return [
        ...compared(SymbolFlags.Value, (one) => checker.getTypeOfSymbol(one), 'output'),
        ...compared(SymbolFlags.Type, (one) => checker.getDeclaredTypeOfSymbol(one), 'named'),
      ];
    });
  }
}

/** Each package is its `root` folder, and the `files` that declare its entry points, by name. */
export function typeBreaks(before, after) {
  const program = ts.createProgram([...Object.values(before.files), ...Object.values(after.files)], OPTIONS);
  const comparison = new Comparison(program, [before.root, after.root]);
  const moduleIn = (file) => comparison.checker.getSymbolAtLocation(program.getSourceFile(file));
  const found = Object.entries(before.files).flatMap(([entry, file]) =>
    after.files[entry]
      ? comparison.exportBreaks(moduleIn(file), moduleIn(after.files[entry]), entry)
      : `${entry} is gone`,
  );
  return [...new Set(found)];
}
