// The key `instances`: a number, `per-cell`, or the bounds within which a service scales by its CPU use.
import * as z from 'zod';
import { isMapping } from './mapping.js';
import { jsonSchemaOf, parseAs, scalar, section, wholeNumber } from './fields.js';
import { MAX_INSTANCES } from './limits.js';

export const PER_CELL = 'per-cell';
const DEFAULT_CPU_PERCENT = 70;

const number = wholeNumber(0, MAX_INSTANCES);

const fixed = scalar('a whole number from 0 to 100,000, per-cell, or { min, max, cpu }', (text) =>
  text.toLowerCase() === PER_CELL ? PER_CELL : number.safeParse(text).data,
).meta({ type: ['integer', 'string'], minimum: 0, maximum: MAX_INSTANCES, examples: [PER_CELL] });

const percent = scalar('a share from 1% to 6400%, such as 70%', (text) => {
  const value = Number(/^(\d+(?:\.\d+)?) ?%$/.exec(text)?.[1]);
  return value >= 1 && value <= 6400 ? value : undefined;
});

const range = section({
  min: wholeNumber(1, MAX_INSTANCES).optional().describe('The lowest number of instances. Default: `1`.'),
  max: wholeNumber(1, MAX_INSTANCES).describe('The highest number of instances.'),
  cpu: percent
    .optional()
    .describe(
      'The CPU use that skep aims for in each instance, as a percentage of `cpus`, or of one core without `cpus`. Default: `70%`.',
    ),
});

export const instances = z
  .unknown()
  .meta({ anyOf: jsonSchemaOf(z.union([fixed, range])).anyOf })
  .transform((value, context) => {
    if (!isMapping(value)) return parseAs(fixed, value, context);
    const bounds = parseAs(range, value, context);
    if (bounds === z.NEVER) return z.NEVER;
    const { min = 1, max, cpu: cpuPercent = DEFAULT_CPU_PERCENT } = bounds;
    if (max < min) context.addIssue({ code: 'custom', path: ['max'], message: `must be at least "min", ${min}` });
    return { min, max, cpuPercent };
  });
