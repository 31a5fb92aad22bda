import pg from 'pg';
import { causeOf } from '../../platform/errors.js';

const CONNECT_LIMIT_MS = 10_000;

/**
 * What the store relies on, whatever the database's defaults. Every statement finds its rows by primary key, and a plan
 * that was made while a table was empty must stay good when it is not. The keepalives free a dead machine's sessions.
 */
const SETTINGS = `
  SET default_transaction_isolation = 'read committed'; SET bytea_output = hex; SET client_min_messages = error;
  SET enable_seqscan = off; SET jit = off; SET lock_timeout = 0;
  SET tcp_keepalives_idle = 10; SET tcp_keepalives_interval = 5; SET tcp_keepalives_count = 3;
  SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off'`;

export interface Statement {
  /** With a name, a session parses and plans it only once. */
  readonly name?: string;
  readonly text: string;
  readonly values?: unknown[];
}

function plainly(cause: unknown): Error {
  return new Error(`PostgreSQL: ${causeOf(cause)}`, { cause });
}

/** One connection. A statement that outlasts the limit ends it, since a lost network gives no other sign. */
export class Session {
  #ended: Error | undefined;

  private constructor(
    private readonly client: pg.Client,
    private readonly limitMs: number,
  ) {
    client.on('error', (error) => this.end(error));
  }

  static async open(url: string, limitMs: number): Promise<Session> {
    const client = new pg.Client({
      connectionString: url,
      connectionTimeoutMillis: Math.min(limitMs, CONNECT_LIMIT_MS),
      fallback_application_name: 'skep',
      keepAlive: true,
    });
    const session = new Session(client, limitMs);
    try {
      await client.connect().catch((cause: unknown) => Promise.reject(plainly(cause)));
      await session.query({ text: `SET statement_timeout = ${limitMs}; ${SETTINGS}` });
      return session;
    } catch (error) {
      session.end();
      throw error;
    }
  }

  get isOpen(): boolean {
    return !this.#ended;
  }

  async query<Row>(statement: Statement): Promise<Row[]> {
    if (this.#ended) throw plainly(this.#ended);
    const timer = setTimeout(() => this.end(new Error(`no answer in ${this.limitMs / 1000} s`)), this.limitMs);
    try {
      return (await this.client.query(statement)).rows as Row[];
    } catch (cause) {
      throw plainly(this.#ended ?? cause);
    } finally {
      clearTimeout(timer);
    }
  }

  /** At once. An open transaction rolls back; a statement that is under way fails here, but may still commit. */
  end(reason = new Error('the connection was closed')): void {
    if (this.#ended) return;
    this.#ended = reason;
    this.client.end().catch(() => {});
    this.client.connection.stream.destroy();
  }
}

/** Runs single statements in turn, on a session that it opens again whenever it has ended. */
export class Lane {
  #session: Session | undefined;
  #last: Promise<unknown> = Promise.resolve();
  #closed = false;

  constructor(private readonly open: () => Promise<Session>) {}

  query<Row>(statement: Statement): Promise<Row[]> {
    const result = this.#last.then(async () => {
      if (!this.#closed && !this.#session?.isOpen) this.#session = await this.open();
      if (!this.#closed) return this.#session!.query<Row>(statement);
      this.reset();
      throw new Error('the database is closed');
    });
    this.#last = result.catch(() => {});
    return result;
  }

  reset(): void {
    this.#session?.end();
  }

  close(): void {
    this.#closed = true;
    this.reset();
  }
}
