// The `files` of a service or job: each a text, or a text with a mode.
import * as z from 'zod';
import { isMapping } from './mapping.js';
import { jsonSchemaOf, mappingOf, parseAs, scalar, section, text } from './fields.js';

/** Always octal, as for chmod, with or without quotes. */
const mode = scalar("permissions in octal, such as '0600'", (written) => {
  const [, digits] = /^(?:0o?)?([0-7]{3})$/.exec(written) ?? [];
  return digits === undefined ? undefined : parseInt(digits, 8);
}).meta({ type: ['string', 'integer'] });

const withMode = section({
  text: text.describe("The file's content."),
  mode: mode.optional().describe("The file's permissions in octal, such as `'0600'`. Default: `'0644'`."),
});
const plain = z.preprocess((value) => value ?? '', text).transform((content) => ({ text: content }));

const file = z
  .unknown()
  .transform((value, context): z.output<typeof withMode> => {
    // Any other mapping is more likely JSON that lacks its quotes.
    const isLongForm = isMapping(value) && ('text' in value || 'mode' in value);
    return parseAs(isLongForm ? withMode : plain, value, context);
  })
  .meta({
    ...jsonSchemaOf(withMode),
    $schema: undefined,
    type: ['string', 'number', 'boolean', 'object'],
  });

export const files = mappingOf('a mapping such as { config.json: TEXT }', file);
