import { listServers, removeServer, type ServerSummary } from '../../api/servers.js';
import { answering } from '../../core/decision.js';
import { by } from '../../core/notes.js';
import * as records from '../../core/servers/servers.js';
import type { State } from '../../core/state/state.js';
import { isoTime } from '../../core/time.js';
import { type CancelTimer, every } from '../../platform/clock.js';
import { messageOf } from '../../platform/errors.js';
import { serve } from '../http/endpoints.js';
import { valueOf } from '../http/http-error.js';
import type { Route } from '../http/route.js';
import type { ServerParts } from '../parts.js';

const LOOK_EVERY_MS = 2000;
const AT = ' at ';

function parseName(text: string): records.ServerName {
  const at = text.lastIndexOf(AT);
  return at < 0 ? { name: text } : { name: text.slice(0, at), url: text.slice(at + AT.length) };
}

/** Keeps the record of which servers share the store, and which of them is active. */
export class Servers {
  readonly routes: readonly Route[];
  #self: records.ServerName | undefined;
  #since = '';
  #stopLooking: CancelTimer | undefined;
  #looking: Promise<void> | undefined;
  /** A standby is lost only if two looks in a row miss it, since a restart of the database empties its list. */
  #lastSeen: records.ServerName[] = [];

  constructor(private readonly parts: Pick<ServerParts, 'engine' | 'store' | 'clock' | 'logger'>) {
    const { engine } = parts;
    engine.listen({ serving: () => this.#serving(), interrupted: () => this.#stopLooking?.() });
    this.routes = [
      serve(listServers, async () => {
        await engine.confirmServing();
        await this.#look();
        return { servers: await engine.read((state) => this.#list(state)) };
      }),
      serve(removeServer, async ({ name }, { identity }) =>
        valueOf(answering({}, await engine.execute(by(identity.name, (state) => records.removeServer(state, name))))),
      ),
    ];
  }

  /** Before the engine starts. */
  introduce(self: Required<records.ServerName>): void {
    this.#self = self;
    this.parts.store.roster?.introduce(`${self.name}${AT}${self.url}`);
  }

  /** Before the engine stops. */
  stepDown(): void {
    const [{ engine }, name] = [this.parts, this.#self?.name];
    if (name !== undefined && engine.isServing)
      engine.submit((state, context) => records.stepDown(state, name, context));
  }

  #serving(): void {
    const { engine, store, clock } = this.parts;
    this.#since = isoTime(clock.nowNs());
    if (!store.roster) return engine.submit(records.forgetServers);
    const known = [...records.servers.all(engine.peek())].filter(([, { status }]) => status === 'standby');
    this.#lastSeen = known.map(([name, { url }]) => ({ name, url }));
    engine.submit((state, context) => records.becomeActive(state, this.#self!, context));
    this.#stopLooking = every(clock, LOOK_EVERY_MS, () => void this.#look());
  }

  #look(): Promise<void> {
    const { engine, store, logger } = this.parts;
    const record = (names: string[]): void => {
      const seen = names.map(parseName);
      const standbys = [...this.#lastSeen, ...seen];
      this.#lastSeen = seen;
      engine.submit((state, context) => records.seeStandbys(state, standbys, context));
    };
    this.#looking ??= store.roster
      ?.standbys()
      .then(record, (error: unknown) => logger.debug({ cause: messageOf(error) }, 'cannot list the standbys'))
      .finally(() => (this.#looking = undefined));
    return this.#looking ?? Promise.resolve();
  }

  #list(state: State): ServerSummary[] {
    if (!this.parts.store.roster) return [{ ...this.#self!, status: 'active', since: this.#since }];
    return [...records.servers.all(state)]
      .map(([name, { status, since, url }]) => ({ name, status, since, url }))
      .sort((a, b) => a.name.localeCompare(b.name));
  }
}
