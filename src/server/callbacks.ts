import http from 'node:http';
import https from 'node:https';
import type { TaskRecord } from '../core/state/records.js';
import { accept } from '../core/decision.js';
import { deleteTask, resolveTask } from '../core/tasks/tasks.js';
import { toJSON } from '../model/json.js';
import { create } from '../model/messages.js';
import { causeOf } from '../platform/errors.js';
import type { Logger } from '../platform/logger.js';
import type { Engine } from './engine/engine.js';

const ATTEMPTS = 3;
const TIMEOUT_MS = 10_000;
const AT_ONCE = 256;
/** Past this a callback is dropped, and left for convergence to ask for again. */
const MAX_WAITING = 100_000;
const TRY_AGAIN = new Set([503, 504]);

export type ClientTls = Pick<https.RequestOptions, 'ca' | 'cert' | 'key'>;

/** Posts each completed task to its callback URL, and deletes it once that has answered. */
export class Callbacks {
  readonly #waiting = new Set<string>();
  readonly #requests = new Set<http.ClientRequest>();
  #active = 0;

  constructor(private readonly parts: { engine: Engine; logger: Logger; tls?: ClientTls }) {
    parts.engine.listen({
      committed: (applied) => {
        for (const { effects } of applied)
          for (const effect of effects) if (effect.kind === 'call-back') this.#add(effect.taskGuid);
      },
      interrupted: () => {
        this.#waiting.clear();
        for (const request of this.#requests) request.destroy(new Error('the server has stopped serving'));
      },
    });
  }

  #add(taskGuid: string): void {
    if (this.#waiting.size < MAX_WAITING) this.#waiting.add(taskGuid);
    if (this.#active < AT_ONCE) void this.#work();
  }

  async #work(): Promise<void> {
    this.#active++;
    for (const taskGuid of this.#waiting) {
      this.#waiting.delete(taskGuid);
      await this.#callBack(taskGuid).catch((error: unknown) =>
        this.parts.logger.warn({ task: taskGuid, cause: causeOf(error) }, 'a completion callback failed'),
      );
    }
    this.#active--;
  }

  async #callBack(taskGuid: string): Promise<void> {
    const { engine } = this.parts;
    const resolving = await engine.execute((state, context) => resolveTask(state, taskGuid, context));
    if (!resolving.ok) return;
    await this.#deliver(resolving.value);
    // By now the guid may be another task's.
    const { createdAtNs } = resolving.value;
    await engine.execute((state) =>
      state.tasks.get(taskGuid)?.createdAtNs === createdAtNs ? deleteTask(state, taskGuid) : accept(),
    );
  }

  async #deliver({ message }: TaskRecord): Promise<void> {
    const { taskGuid, failed, failureReason, result, createdAt, taskDefinition } = message;
    const { annotation, completionCallbackUrl } = taskDefinition!;
    const fields = { taskGuid, failed, failureReason, result, annotation, createdAt };
    const body = toJSON('TaskCallbackResponse', create('TaskCallbackResponse', fields));
    for (let attempt = 1; ; attempt++) {
      const status = await this.#post(new URL(completionCallbackUrl), body);
      if (status !== 'timeout' && !TRY_AGAIN.has(status)) return;
      if (attempt === ATTEMPTS) throw new Error(status === 'timeout' ? 'no answer in 10 s' : `status ${status}`);
    }
  }

  #post(url: URL, body: string): Promise<number | 'timeout'> {
    return new Promise((resolve, reject) => {
      const options = { ...this.parts.tls, method: 'POST', headers: { 'Content-Type': 'application/json' } };
      const request = (url.protocol === 'https:' ? https : http).request(url, options, (response) => {
        resolve(response.on('error', () => {}).resume().statusCode!);
      });
      const timer = setTimeout(() => {
        resolve('timeout');
        request.destroy();
      }, TIMEOUT_MS);
      this.#requests.add(request);
      request.on('error', reject).on('close', () => [clearTimeout(timer), this.#requests.delete(request)]);
      request.end(body);
    });
  }
}
