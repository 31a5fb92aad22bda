import { causeOf } from '../../platform/errors.js';
import { Console } from '../exec/console.js';
import { Pauses } from '../pause.js';
import type { RunOrder } from '../reconciler.js';
import { recorded } from '../steps/action-step.js';
import type { StepContext } from '../steps/context.js';
import { failed, type Result } from '../steps/step.js';
import type { Work } from '../work.js';
import type { Blame } from './blame.js';
import { environmentOf } from './environment.js';
import { stopOf } from './image-rules.js';
import type { Journal } from './journal.js';
import { mainCommandOf } from './running.js';
import type { Services } from './services.js';

interface ContainerParts extends Pick<StepContext, 'sandbox' | 'log' | 'finishLater'> {
  identity: Pick<RunOrder, 'id' | 'subject'>;
  journal: Journal;
  blame: Blame;
  cancelled: AbortSignal;
}

/** What the steps of one container work with. */
export function stepContextOf(work: Work, services: Services, parts: ContainerParts): StepContext {
  const { identity, sandbox, journal, log, blame, cancelled, finishLater } = parts;
  const modes = new Map(Object.entries(work.policy.fileModes).map(([path, mode]) => [path, mode & 0o777]));
  const noteError: StepContext['noteError'] = (error, where) =>
    blame.note(error, where === 'sandbox' && work.diskBytes !== undefined);
  const writeFiles = recorded('files', journal, () => async () => {
    for (const { path, content } of work.policy.files) {
      try {
        await sandbox.writeFile(path, content, work.users[0] ?? '', modes.get(path));
      } catch (error) {
        noteError(error, 'sandbox');
        return failed(`Writing ${path} failed: ${causeOf(error)}`, 'user-facing');
      }
    }
    return {};
  });
  let prepared = work.policy.files.length > 0 ? undefined : Promise.resolve<Result>({});
  return {
    sandbox,
    pauses: new Pauses(),
    progress: journal,
    log,
    transfers: services.transfers,
    fetchBuilt:
      work.policy.built &&
      ((signal) =>
        services.builds.fetchFolder(work, {
          maxBytes: work.diskBytes,
          signal,
          say: (line) => log.say(work.source, line),
        })),
    clock: services.clock,
    env: environmentOf(identity, work, sandbox),
    stop: stopOf(work, sandbox.image),
    console: work.policy.interactive ? new Console(mainCommandOf(work)) : undefined,
    diskBytes: work.diskBytes,
    isRaw: work.isRaw,
    prepare: () => (prepared ??= writeFiles(cancelled, () => {})),
    noteError,
    finishLater,
  };
}
