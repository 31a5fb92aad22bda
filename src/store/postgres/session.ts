import pg from 'pg';
import { causeOf, codeOf } from '../../platform/errors.js';

const READ_ONLY_TRANSACTION = '25006';
const IF_READ_ONLY = `SELECT pg_is_in_recovery() AS "isReplica" WHERE current_setting('transaction_read_only')::boolean`;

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

const noAnswer = (limitMs: number): Error => new Error(`no answer in ${limitMs / 1000} s`);

/** One connection. A statement that outlasts the limit ends it, since a lost network gives no other sign. */
export class Session {
  #ended: Error | undefined;

  private constructor(
    private readonly client: pg.Client,
    private readonly limitMs: number,
  ) {
    client.on('error', (error) => this.end(error));
  }

  /** Takes over a client that has logged in. Throws unless its server takes writes. */
  static async begin(client: pg.Client, limitMs: number): Promise<Session> {
    const session = new Session(client, limitMs);
    try {
      await session.query({ text: `SET statement_timeout = ${limitMs}; ${SETTINGS}` });
      const [readOnly] = await session.query<{ isReplica: boolean }>({ text: IF_READ_ONLY });
      if (readOnly?.isReplica) throw new Error('it is a read-only replica. Give the address of the primary.');
      if (readOnly) throw new Error('it takes no writes, since default_transaction_read_only is on');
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
    const timer = setTimeout(() => this.end(noAnswer(this.limitMs)), this.limitMs);
    try {
      return (await this.client.query(statement)).rows as Row[];
    } catch (cause) {
      // The address may lead to a primary again, or another host may have become one.
      if (codeOf(cause) === READ_ONLY_TRANSACTION) this.end(cause as Error);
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

  constructor(
    private readonly open: () => Promise<Session>,
    /** For a statement to wait its turn. */
    private readonly limitMs: number,
  ) {}

  query<Row>(statement: Statement): Promise<Row[]> {
    const askedAtMs = performance.now();
    const result = this.#last.then(async () => {
      // Or else each of a queue would wait out the limit in turn.
      if (performance.now() - askedAtMs > this.limitMs) throw plainly(noAnswer(this.limitMs));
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
