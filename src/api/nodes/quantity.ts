// Kubernetes quantities: 2, 1.5Gi, 2k, 3e3, 500m.
import { NodeRuleError, quoted } from './faults.js';

const FORM = /^([+-]?)(?=\.?\d)(\d*)(?:\.(\d*))?(?:([KMGTPE]i)|[eE]([+-]?\d{1,3})|([numkMGTPE]?))$/;
const MAX_CHARACTERS = 64;
const BINARY = ['', 'Ki', 'Mi', 'Gi', 'Ti', 'Pi', 'Ei'];
const DECIMAL = ['n', 'u', 'm', '', 'k', 'M', 'G', 'T', 'P', 'E'];
const UNIT = DECIMAL.indexOf('');
const MAX_THOUSANDTHS = (2n ** 63n - 1n) * 1000n;

export interface Quantity {
  /** Rounded up, as the API server does with a node's resources. */
  readonly thousandths: bigint;
  /** How it was written, which its canonical form keeps. */
  readonly notation: 'binary' | 'decimal' | 'exponent';
}

/** Throws unless the text is a quantity that is not negative. */
export function parseQuantity(what: string, text: string): Quantity {
  const match = text.length <= MAX_CHARACTERS ? FORM.exec(text.trim()) : null;
  if (!match) throw new NodeRuleError(`${what} ${quoted(text)} is not a quantity such as 2, 4k or 16Gi`);
  const [, sign, whole, fraction = '', binary, exponent, decimal = ''] = match;
  const digits = BigInt(`${whole}${fraction}`) * 1024n ** BigInt(BINARY.indexOf(binary ?? ''));
  const power = (exponent ? Number(exponent) : 3 * (DECIMAL.indexOf(decimal) - UNIT)) - fraction.length + 3;
  const scale = 10n ** BigInt(Math.abs(power));
  const thousandths = power >= 0 ? digits * scale : (digits + scale - 1n) / scale;
  if (sign === '-' && thousandths > 0n) throw new NodeRuleError(`${what} ${quoted(text)} must not be negative`);
  if (thousandths > MAX_THOUSANDTHS) throw new NodeRuleError(`${what} ${quoted(text)} must be less than 2^63`);
  return { thousandths, notation: binary ? 'binary' : exponent ? 'exponent' : 'decimal' };
}

function divideOut(amount: bigint, base: bigint): [rest: bigint, times: number] {
  let times = 0;
  for (; amount % base === 0n; amount /= base) times++;
  return [amount, times];
}

/** The canonical form: a whole number with the largest suffix that loses nothing, so 2000 is `2k`. */
export function formatQuantity({ thousandths, notation }: Quantity): string {
  if (thousandths === 0n) return '0';
  if (notation === 'binary' && thousandths % 1000n === 0n && thousandths >= 1_024_000n) {
    const [amount, times] = divideOut(thousandths / 1000n, 1024n);
    return `${amount}${BINARY[times]}`;
  }
  const [amount, times] = divideOut(thousandths, 1000n);
  if (notation === 'exponent' && times !== 1) return `${amount}e${3 * (times - 1)}`;
  return `${amount}${DECIMAL[UNIT - 1 + times]}`;
}
