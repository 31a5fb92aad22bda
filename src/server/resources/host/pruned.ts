import { type BlockSchema, holdsSensitive, type NestedSchema, nestedType } from '../../../plugin/values/schema.js';
import { mapValues } from '../../../plugin/values/value.js';

/** Some types nest rules within rules to a schema of many megabytes, which the server could not take in unnoticed. */
const KEPT_DEPTH = 4;

const anything = { type: 'dynamic', required: false, optional: true, computed: false, description: '' } as const;

function holdsWriteOnly({ attributes, blocks }: BlockSchema): boolean {
  return (
    Object.values(attributes).some(({ writeOnly, nested }) => writeOnly ?? (nested && holdsWriteOnly(nested))) ||
    Object.values(blocks).some(holdsWriteOnly)
  );
}

/** The schema without descriptions, and with deep blocks as attributes of any type. What is secret stays so. */
export function pruned<Block extends BlockSchema>(block: Block, depth = 0): Block {
  const isCut = (nested: NestedSchema): boolean => depth >= KEPT_DEPTH && !holdsWriteOnly(nested);
  const attributes = mapValues(block.attributes, ({ nested, ...attribute }, name) => {
    if (!nested) return { ...attribute, description: '' };
    if (isCut(nested)) return { ...attribute, ...anything, sensitive: holdsSensitive(block, name) };
    const kept = pruned(nested, depth + 1);
    return { ...attribute, description: '', nested: kept, type: nestedType(kept) };
  });
  const blocks: BlockSchema['blocks'] = {};
  for (const [name, nested] of Object.entries(block.blocks)) {
    if (isCut(nested)) attributes[name] = { ...anything, sensitive: holdsSensitive(block, name) };
    else blocks[name] = pruned(nested, depth + 1);
  }
  return { ...block, attributes, blocks };
}
