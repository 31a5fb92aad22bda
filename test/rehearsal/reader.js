// Follows the guides as a reader would, and keeps count of what each step costs the customers.
import { expect } from 'vitest';
import { formatTable } from '../../src/cli/output/table.js';
import { ORDERS_PER_SECOND } from './customers.js';
import { log } from './log.js';

export const PATIENTLY = { timeout: 180_000, interval: 250 };
const DIAGNOSIS = 'skep status shop || true; skep events --limit 30';

/** `commands` are those that are left to type, by their heading. */
export function readerOf(commands, laptop, customers) {
  const rows = [];
  const lostBefore = new Set();
  let counted = 0;

  /** Resolves to all that the commands under a heading printed. */
  async function type(heading, { code = 0 } = {}) {
    const lines = commands.get(heading);
    commands.delete(heading);
    let printed = '';
    for (const line of lines) {
      log(`$ ${line}`);
      const result = await laptop.type(line);
      const diagnosis = result.code === code ? '' : (await laptop.type(DIAGNOSIS)).output;
      log(result.output + diagnosis);
      expect(result.code, `${line}\n${result.output}${diagnosis}`).toBe(code);
      printed += result.output;
    }
    return printed;
  }

  /** Resolves to the orders since the last call, once the shop has taken a second's orders without a failure. */
  async function settle() {
    const { orders } = customers;
    const from = orders.length;
    const isServed = ({ endedMs, failure }) => endedMs && !failure;
    const hasGoodRun = () => {
      const marks = orders.slice(from).map((one) => (isServed(one) ? '+' : '-'));
      return marks.join('').includes('+'.repeat(ORDERS_PER_SECOND));
    };
    await expect.poll(hasGoodRun, PATIENTLY).toBe(true);
    const sent = orders.slice(counted);
    counted += sent.length;
    await Promise.all(sent.map(({ settled }) => settled));
    return sent;
  }

  /** Those that the shop confirmed at any time, and that its database has lacked since this step. */
  async function findLost() {
    const stored = new Set((await customers.call('GET', '/orders')).map(({ item }) => item));
    const confirmed = customers.orders.slice(0, counted).filter(({ failure }) => !failure);
    const lost = confirmed.filter((one) => !stored.has(one.item) && !lostBefore.has(one));
    for (const one of lost) lostBefore.add(one);
    return lost;
  }

  /** Does what a section says, by default by typing its commands. Resolves to the orders that failed or were lost. */
  async function step(heading, act = type) {
    const [beganMs, typed] = [Date.now(), commands.get(heading).length];
    await act(heading);
    const sent = customers.isOrdering() ? await settle() : [];
    const [failed, lost] = [sent.filter(({ failure }) => failure), sent.length > 0 ? await findLost() : []];
    for (const { item, sentMs, failure } of failed) log(`${item} of ${new Date(sentMs).toISOString()}: ${failure}`);
    const seconds = Math.round((Date.now() - beganMs) / 1000);
    rows.push([heading, typed, seconds, sent.length, failed.length, lost.length].map(String));
    log(rows.at(-1).join(' | '));
    return { failed, lost };
  }

  const table = () => formatTable(['Step', 'Commands', 'Seconds', 'Requests', 'Failed', 'Lost writes'], rows);
  return { type, step, table };
}
