// Steady writes through HTTPS. Like a browser, a customer tries the name's next address if one does not connect, and
// never sends a request twice.
import { once } from 'node:events';
import https from 'node:https';
import { text } from 'node:stream/consumers';
import { createSecureContext } from 'node:tls';
import { onTestFinished } from 'vitest';
import { SHOP } from './internet.js';

export const ORDERS_PER_SECOND = 10;
const PATIENCE_MS = 10_000;

export function customersOf(internet) {
  const secureContext = createSecureContext({ ca: internet.shopRoot });
  let turn = 0;
  function lookup(_name, _options, done) {
    const all = [...internet.shopAddresses].map((address) => ({ address, family: 4 }));
    const first = turn++ % all.length;
    done(null, [...all.slice(first), ...all.slice(0, first)]);
  }

  async function call(method, path) {
    const options = { method, secureContext, lookup, autoSelectFamily: true, agent: false };
    const request = https.request(`https://${SHOP}${path}`, { ...options, signal: AbortSignal.timeout(PATIENCE_MS) });
    const [response] = await once(request.end(), 'response');
    request.on('error', () => {});
    const body = await text(response);
    if (response.statusCode >= 300) throw new Error(`${response.statusCode} ${body.trim()}`);
    return JSON.parse(body);
  }

  /** Each has an `item` and `sentMs`, and once it is `settled`, `endedMs` and perhaps a `failure`. */
  const orders = [];
  function order() {
    const one = { item: `item-${orders.length}`, sentMs: Date.now() };
    one.settled = call('POST', `/orders?item=${one.item}`)
      .catch((error) => (one.failure = error.message || error.code))
      .then(() => (one.endedMs = Date.now()));
    orders.push(one);
  }

  let timer;
  const stop = () => clearInterval(timer);
  onTestFinished(stop);
  return {
    call,
    orders,
    start: () => (timer = setInterval(order, 1000 / ORDERS_PER_SECOND)),
    stop,
    isOrdering: () => timer !== undefined,
  };
}
