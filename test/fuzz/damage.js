// Inputs that are nearly right get further into a parser than noise does, so these start from samples and damage them.
// SKEP_FUZZ_SEED and SKEP_FUZZ_FACTOR choose other inputs, and more of them.
import fc from 'fast-check';
import { expect } from 'vitest';

const SEED = Number(process.env.SKEP_FUZZ_SEED ?? 20_160_411);
const FACTOR = Number(process.env.SKEP_FUZZ_FACTOR ?? 1);
const PIECES = [
  ...'\0\t\n\r "$%&\'*,-./019:;=@[\\]e{}\x7f\x80\xff',
  ...['\r\n', '\r\n\r\n', '\xff\xff\xff\xff', '\0\0\0\0', '9'.repeat(30), '1e999', '-1', 'null', '__proto__', '../'],
];
/** What the engine throws at a slip of ours, as opposed to an error that we worded. */
const SLIPS = [TypeError, RangeError];

/** A failure prints its seed and the smallest input found. */
export const fuzz = (runs, ...property) =>
  fc.assert(fc.asyncProperty(...property), { seed: SEED, numRuns: runs * FACTOR });

function edited(text, [how, place, length, piece]) {
  const at = place % (text.length + 1);
  const [before, after] = [text.slice(0, at), text.slice(at)];
  if (how === 'cut short') return before;
  if (how === 'remove') return before + after.slice(length);
  if (how === 'repeat') return before + after.slice(0, length).repeat(length) + after;
  return before + piece + (how === 'overwrite' ? after.slice(piece.length) : after);
}

/** One of the samples with up to four edits, as a string of one character a byte. */
export function damaged(...samples) {
  const how = fc.constantFrom(
    'overwrite',
    'overwrite',
    'overwrite',
    'insert',
    'insert',
    'remove',
    'repeat',
    'cut short',
  );
  const piece = fc.oneof(fc.constantFrom(...PIECES), fc.nat(255).map(String.fromCharCode));
  const edits = fc.array(fc.tuple(how, fc.noBias(fc.nat(2 ** 20)), fc.nat(20), piece), { maxLength: 4 });
  const sample = fc.constantFrom(...samples.map((one) => one.toString('latin1')));
  return fc.tuple(sample, edits).map(([text, all]) => all.reduce(edited, text));
}

export const bytesOf = (text) => Buffer.from(text, 'latin1');
export const damagedBytes = (...samples) => damaged(...samples).map(bytesOf);

function leavesOf(value, path = []) {
  const children = typeof value === 'object' && value !== null ? Object.entries(value) : [];
  return [path, ...children.flatMap(([key, child]) => leavesOf(child, [...path, key]))];
}

function replaced(value, [key, ...rest], other) {
  if (key === undefined) return other;
  return Object.assign(Array.isArray(value) ? [...value] : { ...value }, { [key]: replaced(value[key], rest, other) });
}

/** One of the JSON values with up to two of its parts replaced, which keeps its syntax whole. */
export function reshaped(...samples) {
  const odd = fc.constantFrom(undefined, null, true, -1, 0, 1, 0.5, 2 ** 31 - 1, 1e300, '', 'x', 'constructor', [], {});
  const edit = fc.tuple(fc.noBias(fc.nat(1000)), fc.oneof(odd, odd, fc.jsonValue({ maxDepth: 2 })));
  return fc.tuple(fc.constantFrom(...samples), fc.array(edit, { maxLength: 2 })).map(([sample, edits]) => {
    const edited = edits.reduce((value, [place, other]) => {
      const paths = leavesOf(value);
      return replaced(value, paths[place % paths.length], other);
    }, sample);
    return JSON.parse(JSON.stringify(edited) ?? 'null');
  });
}

export const chunkSize = fc.integer({ min: 1, max: 64 });

export function chunksOf(input, size) {
  return Array.from({ length: Math.ceil(input.length / size) }, (_, at) => input.slice(at * size, (at + 1) * size));
}

/** `{ value }`, or `{ error }` with the message, which must be of the class or match the pattern given. */
export async function outcomeOf(parse, clear = /\w/, slips = SLIPS) {
  try {
    return { value: await parse() };
  } catch (error) {
    const isClear = clear instanceof RegExp ? clear.test(error.message) : error instanceof clear;
    if (!isClear || [error, error.cause].some((one) => slips.includes(one?.constructor))) throw error;
    expect(error.message).not.toBe('');
    return { error: error.message };
  }
}
