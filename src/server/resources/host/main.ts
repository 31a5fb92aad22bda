// The plugin host process. It lasts for one plan, deploy or delete, so that what a large provider costs in time and
// memory is never the server's.
import { isTrace } from '../../../plugin/host/plugin-process.js';
import { type Call, Calls } from './calls.js';
import { failureOf, pack, type Reply, type Request, unpack } from './messages.js';

/** Log lines and output on their way to the server. A plugin that writes faster than it reads loses the rest. */
const MAX_UNSENT_LINES = 10_000;

let unsent = 0;
function send(reply: Reply): void {
  if ('line' in reply && unsent >= MAX_UNSENT_LINES) return;
  unsent++;
  process.send!(pack(reply), () => unsent--);
}

// Traces quote whole requests, credentials included.
const calls = new Calls((plugin, line) => isTrace(line) || send({ kind: 'log', plugin, line }));
const running = new Map<number, AbortController>();

async function answer(id: number, method: string, args: unknown[]): Promise<void> {
  const stopping = new AbortController();
  running.set(id, stopping);
  const call: Call = { signal: stopping.signal, onOutput: (line) => send({ kind: 'output', id, line }) };
  try {
    const value: unknown = await Reflect.apply(calls[method as keyof Calls], calls, [call, ...args]);
    send({ kind: 'result', id, value });
  } catch (error) {
    send({ kind: 'failure', id, failure: failureOf(error) });
  } finally {
    running.delete(id);
  }
}

process.on('message', (message) => {
  const request = unpack(message) as Request;
  if (request.kind === 'abort') running.get(request.id)?.abort();
  else void answer(request.id, request.method, request.args);
});
// The server has gone, or is done. The plugins' watchdogs end whatever still runs.
process.on('disconnect', () => process.exit());
// A service manager signals every process of the server, which has yet to stop its providers in good order.
process.on('SIGTERM', () => {});
