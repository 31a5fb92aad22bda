import { sameValue } from './equality.js';
import { type BlockSchema, blockType, type NestedSchema } from './schema.js';
import { child, isValues, mapValues, UNKNOWN, type Value } from './value.js';

/** Where every plan starts: the configuration, with the prior value for each computed attribute that it leaves unset. */
export function propose(block: BlockSchema, prior: Value, config: Value): Value {
  if (!isValues(config)) return config;
  return {
    ...mapValues(block.attributes, ({ computed, nested }, name) => {
      const configured = child(config, name);
      if (configured === null) return computed ? child(prior, name) : null;
      return nested ? proposeNested(nested, child(prior, name), configured) : configured;
    }),
    ...mapValues(block.blocks, (nested, name) => proposeNested(nested, child(prior, name), child(config, name))),
  };
}

function proposeNested(nested: NestedSchema, prior: Value, config: Value): Value {
  if (config === null || config === UNKNOWN) return config;
  if (nested.nesting === 'map' && isValues(config)) {
    return mapValues(config, (item, key) => propose(nested, child(prior, key), item));
  }
  if (!Array.isArray(config)) return propose(nested, prior, config);
  const candidates = Array.isArray(prior) ? [...prior] : [];
  if (nested.nesting === 'list') return config.map((item, index) => propose(nested, candidates[index] ?? null, item));
  // A set's element has no identity but its value: its predecessor is one that the configuration would leave as it is.
  const type = blockType(nested);
  return config.map((item) => {
    const index = candidates.findIndex((candidate) => sameValue(type, propose(nested, candidate, item), candidate));
    return propose(nested, index === -1 ? null : (candidates.splice(index, 1)[0] ?? null), item);
  });
}
