const DECIMAL = /^([+-]?)(\d*)(?:\.(\d*))?(?:[eE]([+-]?\d{1,4}))?$/;

/** The same number without exponent or needless zeros, so that equal numbers have equal text. */
function plainDecimal(text: string): string | undefined {
  const [, sign, whole = '', fraction = '', exponent = '0'] = DECIMAL.exec(text) ?? [];
  if (whole + fraction === '') return undefined;
  const point = whole.length + Number(exponent);
  const digits = '0'.repeat(Math.max(-point, 0)) + (whole + fraction).padEnd(point, '0');
  const before = digits.slice(0, Math.max(point, 0)).replace(/^0+/, '') || '0';
  let end = digits.length;
  while (digits[end - 1] === '0') end--;
  const after = digits.slice(Math.max(point, 0), end);
  const magnitude = after ? `${before}.${after}` : before;
  return sign === '-' && magnitude !== '0' ? `-${magnitude}` : magnitude;
}

/** The one form of each number: a JavaScript number if that loses nothing, else decimal text. Undefined for no number. */
export function exactNumber(input: unknown): number | string | undefined {
  if (typeof input === 'number') {
    if (!Number.isFinite(input)) return undefined;
    // Adding 0 turns -0 into 0.
    return Math.abs(input) <= Number.MAX_SAFE_INTEGER ? input + 0 : BigInt(input).toString();
  }
  if (typeof input !== 'string' && typeof input !== 'bigint') return undefined;
  const text = plainDecimal(String(input));
  if (text === undefined) return undefined;
  const nearest = Number(text);
  return Math.abs(nearest) <= Number.MAX_SAFE_INTEGER && numberText(nearest) === text ? nearest : text;
}

export function numberText(value: number | string): string {
  return plainDecimal(String(value)) ?? String(value);
}
