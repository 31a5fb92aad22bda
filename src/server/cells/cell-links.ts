import type { Duplex } from 'node:stream';
import { fromCell, type FromCell, LINK_VERSION, type Report, type ToCell } from '../../api/link.js';
import { isStoppingForOperation } from '../../core/apps/volumes/advance.js';
import { noteCopies, noteJob } from '../../core/apps/volumes/reports.js';
import { cells, markCell, registerCell, unlinkCell } from '../../core/cells/cells.js';
import { noteClock } from '../../core/cells/clocks.js';
import { noteCondition } from '../../core/cells/conditions.js';
import { accept, type Change, together } from '../../core/decision.js';
import { beginHold, isHeld } from '../../core/hold/hold.js';
import { isAheadOfStore, markOf, terms } from '../../core/hold/marks.js';
import { reconcileInventory } from '../../core/links/inventory.js';
import { order } from '../../core/links/orders.js';
import { handleReport } from '../../core/links/reports.js';
import { retireForCell, withStopRanks } from '../../core/links/shutdown.js';
import { repOf } from '../../core/reps/reps.js';
import { type Clock, sleep } from '../../platform/clock.js';
import type { Link, LinkHandlers } from '../../platform/link/link.js';
import type { Logger } from '../../platform/logger.js';
import type { Applied } from '../engine/batch.js';
import type { Engine } from '../engine/engine.js';
import type { Identity } from '../http/route.js';
import type { Routers } from '../routers/routers.js';
import type { Liveness } from './liveness.js';
import type { NetworkLinks } from './network-links.js';

type Hello = Extract<FromCell, { kind: 'hello' }>;

const KNOWN_KINDS = new Set<unknown>(fromCell.options.map(({ shape }) => shape.kind.value));

/**
 * How long a stop for a move or a restore waits for open connections. Pooled ones never end, and the service is down
 * meanwhile.
 */
const HURRIED_STOP_MS = 1000;

interface Session {
  readonly link: Link<ToCell>;
  readonly identity: Identity;
  /** Orders decided before the hello are not sent: reconciling it has derived again whichever still hold. */
  readonly welcome: ToCell;
  cell?: { readonly id: string; readonly folderId: string; readonly hasNetwork: boolean };
  welcomed?: true;
  mark?: string;
}

/** The server's end of every cell's link: reports become decisions, and committed orders are sent. */
export class CellLinks {
  readonly #all = new Set<Session>();
  readonly #byCell = new Map<string, Session>();
  /** How far the store has got, as committed. */
  #mark: string | undefined;

  constructor(
    private readonly parts: {
      engine: Engine;
      liveness: Liveness;
      routers: Pick<Routers, 'released'>;
      network: NetworkLinks;
      clock: Clock;
      logger: Logger;
    },
  ) {
    parts.engine.listen({
      committed: (applied) => this.#sendOrders(applied),
      interrupted: () => this.closeAll('the server has stopped serving'),
    });
  }

  /** Takes on a link, which `open` makes around the given handlers. */
  accept(identity: Identity, open: (handlers: LinkHandlers) => Link<ToCell>): void {
    const link = open({
      message: (message) => this.#receive(session, message),
      heard: () => session.cell && this.parts.liveness.heardFrom(session.cell.id),
      closed: (reason) => this.#closed(session, reason),
    });
    const session: Session = { link, identity, welcome: { kind: 'welcome' } };
    this.#all.add(session);
  }

  /** The cells dial again at once, and are reconciled. */
  closeAll(reason: string): void {
    for (const { link } of [...this.#all]) link.close(reason);
  }

  /** The cells that streams can be opened to. */
  linkedIds(): string[] {
    return [...this.#byCell].filter(([, { welcomed }]) => welcomed).map(([id]) => id);
  }

  /** For what no commit orders. Nothing is sent to a cell that has no link now. */
  tell(cellId: string, message: ToCell): void {
    const session = this.#byCell.get(cellId);
    if (session?.welcomed) session.link.send(message);
  }

  /** `undefined` if the cell has no link now. The stream fails if the link closes. */
  openStream(cellId: string, request: unknown): Duplex | undefined {
    const session = this.#byCell.get(cellId);
    return session?.welcomed && session.link.openStream(request);
  }

  #receive(session: Session, raw: unknown): void {
    const { engine } = this.parts;
    const { kind, version } = raw as { kind: unknown; version?: unknown };
    if (kind === 'hello' && version !== LINK_VERSION) {
      const reason = `the cell speaks link version ${String(version)} and the server ${LINK_VERSION}: upgrade the older one`;
      return refuse(session, reason, false);
    }
    // A newer cell may send kinds that this server can do without.
    if (session.cell && !KNOWN_KINDS.has(kind)) return;
    const message = fromCell.parse(raw);
    if (message.kind === 'hello') return this.#greet(session, message);
    const cellId = session.cell?.id;
    if (cellId === undefined) throw new Error('the first message must be a hello');
    switch (message.kind) {
      case 'report':
        return engine.submit((state, context) =>
          handleReport(state, { cellId, inInventory: false }, message.report, context),
        );
      case 'inventory':
        return this.#reconcile(cellId, message.containers, true);
      case 'condition':
        return engine.submit((state) => noteCondition(state, cellId, message.condition));
      case 'clock':
        return engine.submit((state, context) => noteClock(state, { cellId }, message.nowMs, context));
      case 'retire':
        return engine.submit((state, context) =>
          retireForCell(state, { cellId, instanceGuid: message.id }, message.subject, context),
        );
      case 'network-applied':
      case 'network-condition':
        return this.parts.network.receive(cellId, message);
      case 'volume-copies':
        return engine.submit((state, context) => noteCopies(state, cellId, message.copies, context));
      case 'volume-job':
        return engine.submit((state, context) => noteJob(state, cellId, message, context));
      case 'leaving':
        return engine.submit((state, context) => markCell(state, cellId, 'leaving', context));
    }
  }

  #greet(session: Session, { cell, containers, mark, condition, volumes }: Hello): void {
    const { engine, liveness, logger } = this.parts;
    const { id, folderId } = cell;
    if (session.cell) throw new Error('a second hello');
    if (session.identity.role === 'cell' && session.identity.name !== id) {
      return refuse(session, `these credentials are those of the cell ${session.identity.name}, not of ${id}`, true);
    }
    if (repOf(engine.peek(), id))
      return refuse(
        session,
        `one of Diego's cells has the id ${id}: stop its rep, or give this one its own with --id`,
        false,
      );
    const older = this.#byCell.get(id);
    if (older && older.cell!.folderId !== folderId) {
      return refuse(session, `another running cell has the id ${id}: give this one its own with --id`, true);
    }
    older?.link.close('the cell has opened a newer link');

    session.cell = { id, folderId, hasNetwork: cell.network !== undefined };
    this.#byCell.set(id, session);
    liveness.heardFrom(id);
    const sameFolder = cells.get(engine.peek(), id)?.description.folderId === folderId;
    // An idle cell that comes from another cluster has nothing to lose.
    if ((sameFolder || containers.length > 0) && isAheadOfStore(engine.peek(), mark)) {
      logger.error({ cell: id }, 'the store has gone back in time: nothing is stopped until `skep resume`');
      engine.submit((state, context) =>
        beginHold(state, `the cell ${id} has seen later changes than the store holds`, context),
      );
    }
    engine.submit((state, context) =>
      together([
        registerCell(state, cell, context),
        noteCondition(state, id, condition),
        accept([], [order(id, session.welcome)]),
      ]),
    );
    engine.submit((state, context) => noteCopies(state, id, volumes, context));
    this.#reconcile(id, containers, sameFolder);
    logger.info({ cell: id, containers: containers.length }, 'cell connected');
  }

  #reconcile(cellId: string, containers: Report[], sameFolder: boolean): void {
    const { engine } = this.parts;
    for (const decide of reconcileInventory(engine.peek(), { cellId, containers, sameFolder })) engine.submit(decide);
  }

  #closed(session: Session, reason: string): void {
    this.#all.delete(session);
    const cellId = session.cell?.id;
    if (cellId === undefined) return;
    this.#byCell.delete(cellId);
    this.parts.network.unfollow(cellId);
    this.parts.engine.submit((state) => unlinkCell(state, cellId));
    this.parts.logger.info({ cell: cellId, reason }, 'cell disconnected');
  }

  #sendOrders(applied: readonly Applied[]): void {
    for (const { changes } of applied) for (const change of changes) this.#notice(change);
    for (const { effects } of applied) {
      for (const effect of effects) {
        const session = effect.kind === 'order' && this.#byCell.get(effect.cellId);
        if (session) this.#send(session, effect.order);
      }
    }
  }

  #notice(change: Change): void {
    if (terms.owns(change) && change.after) this.#mark = markOf(change.key, change.after);
    // Only a hello brings a lost cell back, and one that was merely frozen sees no reason to say it again.
    if (cells.owns(change) && change.after?.status === 'lost' && change.before?.status !== 'lost')
      this.#byCell.get(change.key)?.link.close('the cell counts as lost');
  }

  #send(session: Session, what: ToCell): void {
    if (what === session.welcome) session.welcomed = true;
    if (!session.welcomed) return;
    const { engine, network } = this.parts;
    if (what.kind === 'unrouted') {
      return void Promise.resolve(this.#released(what.id)).then(() => session.link.send(what));
    }
    if (what.kind !== 'stop') {
      const message = engine.isServing ? withStopRanks(engine.peek(), session.cell!.id, what) : what;
      if (what.kind === 'welcome') session.link.send(message);
      if (this.#mark !== undefined && session.mark !== this.#mark)
        session.link.send({ kind: 'mark', mark: (session.mark = this.#mark) });
      if (what.kind !== 'welcome') session.link.send(message);
      else if (session.cell!.hasNetwork) network.follow(session.cell!.id, (update) => session.link.send(update));
      return;
    }
    if (!engine.isServing || isHeld(engine.peek())) return;
    const [patient, drainMs] = [this.#released(what.id), network.drainTimer(what.id)];
    const isHurried = patient && isStoppingForOperation(engine.peek(), what.id);
    const released = isHurried ? Promise.race([patient, sleep(this.parts.clock, HURRIED_STOP_MS)]) : patient;
    if (!released) return session.link.send(what);
    // By then the lease may have lapsed, or a hold begun. An order that is dropped is derived again at the next hello.
    released
      .then(() => engine.read(isHeld))
      .then((held) => held || session.link.send({ ...what, drainMs: drainMs() }))
      .catch(() => {});
  }

  /** `undefined` if neither a router nor a cell has to let go of it first. */
  #released(containerId: string): Promise<unknown> | undefined {
    const { routers, network } = this.parts;
    const waits = [routers.released(containerId), network.released(containerId)].filter((wait) => wait !== undefined);
    return waits.length > 0 ? Promise.all(waits) : undefined;
  }
}

function refuse({ link }: Session, reason: string, final: boolean): void {
  link.send({ kind: 'refused', reason, final });
  link.close(reason);
}
