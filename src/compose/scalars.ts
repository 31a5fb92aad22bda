// Compose gives a scalar without quotes a type, and prints it again wherever it needs text. So `1.10` becomes "1.1".

const INTEGER = /^([+-]?)(0[xX][\da-fA-F]+|0[oO][0-7]+|0[bB][01]+|0[0-7]*|[1-9]\d*)$/;
const FRACTION = /^[+-]?(\.\d+|\d+(\.\d*)?)([eE][+-]?\d+)?$/;
const TIME = /^(\d{4}-\d\d-\d\d)(?:[Tt](\d\d:\d\d:\d\d)Z| (\d\d:\d\d:\d\d))?$/;

function integerIn(digits: string): string | undefined {
  const [, sign, magnitude] = INTEGER.exec(digits) ?? [];
  if (magnitude === undefined || digits === '-0') return undefined;
  const number = BigInt(magnitude.replace(/^0(?=\d)/, '0o')) * (sign === '-' ? -1n : 1n);
  return number >= -(2n ** 63n) && number < 2n ** 64n ? String(number) : undefined;
}

/** As Go prints one. */
function fractionIn(digits: string): string | undefined {
  const number = FRACTION.test(digits) ? Number(digits) : NaN;
  if (!Number.isFinite(number)) return undefined;
  const size = Math.abs(number);
  if (size !== 0 && (size < 1e-4 || size >= 1e6)) return number.toExponential().replace(/(?<=e[+-])\d$/, '0$&');
  return Object.is(number, -0) ? '-0' : String(number);
}

export function plainScalar(written: string): { value: string | null; isNumber?: boolean } {
  if (/^(~|null|Null|NULL)$/.test(written)) return { value: null };
  if (/^(True|TRUE|False|FALSE)$/.test(written)) return { value: written.toLowerCase() };
  const [, day, time, spaced] = TIME.exec(written) ?? [];
  if (day && !Number.isNaN(Date.parse(day))) return { value: `${day} ${time ?? spaced ?? '00:00:00'} +0000 UTC` };
  const digits = /^[\d+.-]/.test(written) && written.length < 400 ? written.replaceAll('_', '') : '';
  const number = integerIn(digits) ?? fractionIn(digits);
  return number === undefined ? { value: written } : { value: number, isNumber: true };
}
