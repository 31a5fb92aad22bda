// One Compose file, with its variables filled in.
import { type Place, readDocument } from '../manifest/document.js';
import { isMapping, type Value } from '../manifest/mapping.js';
import { FatalFault, type Fault, keyOf, type Path } from '../manifest/faults.js';
import { MAX_MANIFEST_BYTES } from '../manifest/limits.js';
import { lineIn } from './disk.js';
import type { Findings } from './findings.js';
import { interpolate } from './interpolation.js';
import { RESET, TAGS } from './merge.js';
import { type Node, refuse } from './nodes.js';
import { plainScalar } from './scalars.js';
import type { LookUp } from './variables.js';

export interface ComposeFile {
  file: string;
  text: string;
  /** Where its relative paths start. */
  folder: string;
}

function documentIn({ file, text }: ComposeFile): ReturnType<typeof readDocument> {
  try {
    return readDocument(text, TAGS);
  } catch (error) {
    if (!(error instanceof FatalFault)) throw error;
    return refuse({ at: lineIn(file, error.line) }, error.message.replace('a manifest', 'a file'));
  }
}

export function parseFile(source: ComposeFile, lookUp: LookUp, findings: Findings): Node {
  const { file, folder } = source;
  const { root, top, faults, warnings } = documentIn(source);
  const placeOf = ({ line, key }: Fault): Pick<Node, 'at'> => ({ at: lineIn(file, line, key) });
  for (const fault of faults) findings.fault(placeOf(fault), fault.cause.replace('a manifest', 'a file'));
  for (const warning of warnings) findings.warn(placeOf(warning), warning.cause);
  const missing = new Set<string>();
  let bytes = 0;

  function nodeOf(value: Value, place: Place, path: Path): Node {
    const at = { file, folder, line: place.line, key: keyOf(path) };
    const tag = TAGS.find((known) => known === place.tag);
    const inner = (item: Value, step: string | number): Node => nodeOf(item, place.inside!.get(step)!, [...path, step]);
    if (value === null || tag === RESET) return { value: null, at, tag };
    if (Array.isArray(value)) return { value: value.map(inner).filter((item) => item.tag !== RESET), at, tag };
    if (isMapping(value)) {
      return { value: new Map(Object.entries(value).map(([key, item]) => [key, inner(item, key)])), at, tag };
    }
    // What is under x-skep is a manifest's, where a value keeps its text.
    const isOwn = path.includes('x-skep');
    if (!value.includes('$'))
      return { value, at, tag, ...(place.isPlain && !place.tag && !isOwn && plainScalar(value)) };
    // The variables under an `x-` key are filled in only where an alias uses the value.
    if (String(path[0]).startsWith('x-') && path[0] !== 'x-skep') return { value, at, tag };
    const missed = (name: string): void => {
      if (!missing.has(name)) findings.warn({ at }, `${name} is not set in .env or your shell, so it is empty`);
      missing.add(name);
    };
    const filled = findings.attempt(() => interpolate(value, { at, lookUp, missed, keepsReferences: isOwn })) ?? '';
    if ((bytes += filled.length) > MAX_MANIFEST_BYTES) refuse({ at }, 'the variables expand to over 1 MiB');
    return { value: filled, at, tag };
  }

  const node = nodeOf(root ?? null, top, []);
  return root == null || isMapping(root)
    ? node
    : refuse(node, 'the file is not a mapping; a Compose file starts with "services:"');
}
