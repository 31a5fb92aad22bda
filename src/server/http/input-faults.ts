import type * as z from 'zod';

const KINDS: Partial<Record<string, string>> = {
  ...{ int: 'a whole number', number: 'a number', string: 'text', boolean: 'true or false' },
  ...{ array: 'a list', object: 'an object', record: 'an object' },
};
const UNITS: Partial<Record<string, string>> = { string: 'character', array: 'item' };

function mustBe(bound: string, amount: number | bigint, origin: string): string {
  const unit = UNITS[origin];
  return unit ? `must have ${bound} ${amount} ${unit}${amount === 1 ? '' : 's'}` : `must be ${bound} ${amount}`;
}

/** What is wrong with a field of a request, in words for whoever typed it. A schema's own message comes first. */
export const inputFault: z.core.$ZodErrorMap = (issue) => {
  switch (issue.code) {
    case 'invalid_type':
      return issue.input === undefined ? 'is missing' : `must be ${KINDS[issue.expected] ?? issue.expected}`;
    case 'too_big':
      return mustBe(issue.inclusive === false ? 'less than' : 'at most', issue.maximum, issue.origin);
    case 'too_small':
      return mustBe(issue.inclusive === false ? 'more than' : 'at least', issue.minimum, issue.origin);
    case 'invalid_value':
      return `must be one of ${issue.values.map(String).join(', ')}`;
    case 'invalid_format':
      return issue.format === 'datetime' ? 'must be a time such as 2027-01-15T08:00:00Z' : 'is not in a valid form';
    default:
      return undefined;
  }
};
