import type { AttributePath } from '../diagnostics.js';
import { isWriteOnly, withNullFor } from '../values/attributes.js';
import type { Schema } from '../values/schema.js';
import { child, isValues, own, UNKNOWN, type Value, type Values } from '../values/value.js';

function withPriorAt([key, ...rest]: AttributePath, config: Value, prior: Value): Value {
  if (key === undefined) return prior;
  if (config === UNKNOWN) return config;
  if (Array.isArray(config) || Array.isArray(prior)) {
    if (!Array.isArray(config) || !Array.isArray(prior)) return config;
    // Without an index, the path goes on into every element.
    const isIndex = /^\d+$/.test(String(key));
    return config.map((item, at) =>
      at >= prior.length || (isIndex && at !== Number(key))
        ? item
        : withPriorAt(isIndex ? rest : [key, ...rest], item, prior[at]!),
    );
  }
  const name = String(key);
  const value = withPriorAt(rest, child(config, name), child(prior, name));
  const { [name]: _, ...others } = isValues(config) ? config : {};
  if (value !== null) return { ...others, [name]: value };
  // An object keeps its attribute, as null, and a map loses the key.
  if (!isValues(config)) return config;
  return isValues(prior) && own(prior, name) === null ? { ...others, [name]: null } : others;
}

/** The configuration with the object's present values at these paths, so that a plan leaves them alone. */
export function withIgnoredChanges(
  paths: readonly AttributePath[],
  schema: Schema | null,
  config: Values,
  prior: Values,
): Values {
  // A provider refuses a configuration that sets what only it may set.
  const settable = schema ? withNullFor(({ required, optional }) => !required && !optional, schema, prior) : prior;
  return paths
    .filter((path) => !schema || !isWriteOnly(schema, path))
    .reduce<Value>((ignored, path) => withPriorAt(path, ignored, settable), config) as Values;
}
