// Running one scenario, to check it or to record it. The file format is described in test/recorded/README.md.
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import http from 'node:http';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { Connection, frame, PROTOBUF, subscribe } from './bbs-client.mjs';
import { decode, encode, routes, wire } from './bbs-codec.mjs';
import { abbreviate, Bindings, expand, sorted } from './bbs-compare.mjs';

const IDLE_MS = 15_000;
const EVENT_TIMEOUT_MS = 3000;
// An event that comes later than the quiet period still fails the next step, so only the last wait is long.
const QUIET_MS = { step: 10, last: 100, record: 300 };
const CALLBACK_PORTS = { first: 18900, last: 18999 };

async function listenOnFreePort(server) {
  for (let port = CALLBACK_PORTS.first; ; port++) {
    try {
      await once(server.listen(port, '127.0.0.1'), 'listening');
      return port;
    } catch (error) {
      if (error.code !== 'EADDRINUSE' || port === CALLBACK_PORTS.last) throw error;
    }
  }
}

export class ScenarioRun {
  // A fixed length, so that scenarios can sit exactly on size limits.
  #tokens = { run: `r${randomBytes(5).toString('hex')}z` };
  #bindings = new Bindings();
  #inbox = {};
  #faults = [];
  #closers = [];
  #connection = null;
  rewordedMessages = 0;

  constructor(target, scenario) {
    this.target = target;
    this.scenario = scenario;
  }

  /** Resolves to the report lines of the first failing step, or to none. Recording rewrites the steps in place. */
  async run({ record }) {
    let where = 'subscribing';
    try {
      await this.#listen();
      for (const [index, step] of this.scenario.steps.entries()) {
        where = `step ${index + 1}, ${step.path}`;
        if (!record && !step.expect) throw new Error('not recorded yet');
        if (step.wait_ms) await sleep(step.wait_ms);
        const answer = await this.#send(step);
        const events = await this.#collectEvents(step, record);
        const problems = this.#faults.slice(0, 1);
        if (record) this.#record(step, answer, events);
        else problems.push(...this.#checkAnswer(step, answer), ...this.#checkEvents(step, events));
        if (problems.length > 0) return [where, ...problems];
      }
      return [];
    } catch (error) {
      return [where, error.message];
    } finally {
      this.#connection?.close();
      for (const close of this.#closers) close();
    }
  }

  async #listen() {
    for (const [name, { path, request }] of Object.entries(this.scenario.streams ?? {})) {
      this.#inbox[name] = [];
      const onEvent = (type, payload) => {
        if (!payload.includes(this.#tokens.run)) return;
        try {
          this.#inbox[name].push({ type, data: decode(wire.events[type] ?? type, payload) });
        } catch (error) {
          this.#faults.push(`${path}: event ${type}: ${error.message}`);
        }
      };
      const onFault = (fault) => this.#faults.push(fault);
      const stream = { path, request: expand(request, this.#tokens), idleMs: IDLE_MS };
      this.#closers.push(await subscribe(this.target, stream, onEvent, onFault));
    }
    if (this.scenario.callback_statuses) await this.#serveCallbacks([...this.scenario.callback_statuses]);
  }

  // Task completion callbacks appear as events of a stream named "callback".
  async #serveCallbacks(statuses) {
    this.#inbox.callback = [];
    const server = http.createServer(async (request, response) => {
      if (request.url !== `/${this.#tokens.run}`) return response.writeHead(404).end();
      try {
        const body = JSON.parse((await text(request)).replace(/("created_at":\s*)(\d+)/, '$1"$2"'));
        this.#inbox.callback.push({ type: `${request.method} ${request.headers['content-type']}`, data: body });
      } catch (error) {
        this.#faults.push(`callback: ${error.message}`);
      }
      response.writeHead(statuses.shift() ?? 200, { connection: 'close' }).end();
    });
    this.#tokens.callback = `http://127.0.0.1:${await listenOnFreePort(server)}/${this.#tokens.run}`;
    this.#closers.push(() => server.close().closeAllConnections());
  }

  async #send(step) {
    const route = routes.get(step.path);
    const body = Buffer.concat([
      step.request ? encode(route.request, expand(step.request, this.#tokens)) : Buffer.alloc(0),
      Buffer.from(step.body_hex ?? '', 'hex'),
    ]);
    const method = step.method ?? route?.method ?? 'POST';
    if (!this.#connection || this.#connection.closed) this.#connection = await Connection.open(this.target, IDLE_MS);
    const reply = await this.#connection.request(frame(method, step.path, body, expand(step.headers, this.#tokens)));
    if (reply.pieces) this.#connection.close();
    if (reply.status !== 200 || !route?.response) return { status: reply.status };
    if (reply.contentType !== PROTOBUF) throw new Error(`content type "${reply.contentType}", expected ${PROTOBUF}`);

    const response = abbreviate(decode(route.response, reply.body), this.#tokens);
    // The domain list is the one list that has no filter.
    if (response.domains) response.domains = response.domains.filter((domain) => domain.includes('$run'));
    for (const [name, value] of Object.entries(response)) {
      if (!Array.isArray(value)) continue;
      if (value.length > 0) response[name] = sorted(value);
      else delete response[name];
    }
    return { status: reply.status, response };
  }

  async #collectEvents(step, record) {
    const names = Object.keys(this.#inbox);
    if (names.length === 0) return {};
    if (record) {
      const total = () => Object.values(this.#inbox).flat().length;
      for (let seen = -1; seen !== total(); await sleep(QUIET_MS.record)) seen = total();
    } else {
      const deadline = Date.now() + EVENT_TIMEOUT_MS;
      const short = (name) => this.#inbox[name].length < (step.events?.[name]?.length ?? 0);
      while (names.some(short) && this.#faults.length === 0 && Date.now() < deadline) await sleep(2);
      await sleep(step === this.scenario.steps.at(-1) ? QUIET_MS.last : QUIET_MS.step);
    }
    const events = {};
    for (const name of names) {
      const arrived = abbreviate(this.#inbox[name].splice(0), this.#tokens);
      const kept = step.setup ? arrived.map(({ type }) => ({ type })) : arrived;
      if (kept.length > 0) events[name] = step.unordered ? sorted(kept) : kept;
    }
    return events;
  }

  #record(step, answer, events) {
    step.expect = this.#bindings.label(answer);
    delete step.events;
    if (Object.keys(events).length > 0) step.events = this.#bindings.label(events);
  }

  #checkAnswer(step, answer) {
    const [wanted, got] = [step.expect.response?.error, answer.response?.error];
    if (wanted && got && wanted.type === got.type && wanted.message !== got.message) {
      this.rewordedMessages++;
      got.message = wanted.message;
    }
    return ['status', 'response'].flatMap((key) => this.#bindings.diff(step.expect[key], answer[key], key));
  }

  #checkEvents(step, events) {
    const types = (list) => `[${list.map(({ type }) => type).join(', ')}]`;
    return Object.keys(this.#inbox).flatMap((name) => {
      const [wanted, got] = [step.events?.[name] ?? [], events[name] ?? []];
      if (types(wanted) !== types(got)) return [`events.${name}: expected ${types(wanted)}, got ${types(got)}`];
      return this.#bindings.diff(wanted, got, `events.${name}`);
    });
  }
}

/** The text of a scenario file: a line each for a step's request, its answer and every event. */
export function formatScenario({ steps, ...head }) {
  const json = JSON.stringify;
  const formatStream = ([name, list]) => `${json(name)}:[\n${list.map((event) => `     ${json(event)}`).join(',\n')}]`;
  const formatStep = ({ expect, events, ...input }) => {
    const parts = [json(input).slice(1, -1)];
    if (expect) parts.push(`"expect":${json(expect)}`);
    if (events) parts.push(`"events":{${Object.entries(events).map(formatStream).join(',\n    ')}}`);
    return `  {${parts.join(',\n   ')}}`;
  };
  const header = Object.entries(head).map(([key, value]) => ` ${json(key)}: ${json(value)},\n`);
  return `{\n${header.join('')} "steps": [\n${steps.map(formatStep).join(',\n')}\n ]\n}\n`;
}
