import { BUILT_FOLDER } from '../../model/conventions.js';
import type { Message } from '../../model/messages.js';
import { causeOf } from '../../platform/errors.js';
import type { Place } from '../action-tree.js';
import { formatSize } from '../diego-format.js';
import type { Fetched, Source } from '../transfer/transfers.js';
import { UnreadableError } from '../transfer/upload.js';
import type { StepContext } from './context.js';
import { cancelled, failed, type Step } from './step.js';

/** Fetches an archive, and tells the log about it if it has a name. The cause of a failure is always told. */
export async function fetchNamed(
  name: string,
  source: Source,
  say: (line: string) => void,
  fetch: (source: Source) => Promise<Fetched>,
): Promise<Fetched> {
  if (name) say(`Downloading ${name}...`);
  try {
    const fetched = await fetch(source);
    const size = fetched.receivedBytes === undefined ? '' : ` (${formatSize(fetched.receivedBytes)})`;
    if (name) say(`Downloaded ${name}${size}`);
    return fetched;
  } catch (error) {
    say(`Downloading ${name && `${name} `}failed: ${causeOf(error)}`);
    throw error;
  }
}

export function downloadStep(action: Message<'DownloadAction'>, place: Place, context: StepContext): Step {
  const say = (line: string): void => context.log.say(place.source, line);
  const name = action.artifact && `${action.artifact} `;
  return async (signal, ready) => {
    if (signal.aborted) return cancelled();
    ready();
    let fetched: Fetched;
    try {
      fetched = await fetchNamed(action.artifact, action, say, (source) =>
        source.from === BUILT_FOLDER && context.fetchBuilt
          ? context.fetchBuilt(signal)
          : context.transfers.fetch(source, { maxBytes: context.diskBytes, isRaw: context.isRaw, signal }),
      );
    } catch (error) {
      context.noteError(error, 'cell');
      return signal.aborted ? cancelled() : failed(`Downloading ${name}failed`, 'user-facing');
    }
    try {
      await context.sandbox.copyIn(fetched.folder, action.to, action.user);
      return {};
    } catch (error) {
      context.noteError(error, 'sandbox');
      const reason = `Copying ${name}into the container failed: ${causeOf(error)}`;
      say(reason);
      return failed(reason, 'user-facing');
    } finally {
      fetched.release();
    }
  };
}

export function uploadStep(action: Message<'UploadAction'>, place: Place, context: StepContext): Step {
  const { artifact } = action;
  const say = (line: string): void => (artifact ? context.log.say(place.source, line) : undefined);
  return async (signal, ready) => {
    if (signal.aborted) return cancelled();
    ready();
    say(`Uploading ${artifact}...`);
    try {
      const open = (): ReturnType<typeof context.sandbox.readFile> =>
        context.sandbox.readFile(action.from, action.user);
      const bytes = await context.transfers.upload(open, action.to, { isRaw: context.isRaw, signal });
      say(`Uploaded ${artifact} (${formatSize(bytes)})`);
      return {};
    } catch (error) {
      if (signal.aborted) return cancelled();
      if (error instanceof UnreadableError) {
        const reason = `Failed to establish stream from container${artifact && ` for ${artifact}`}`;
        context.log.say(place.source, `${reason}: ${error.message}`);
        return failed(reason, 'user-facing');
      }
      say(`Failed to upload payload for ${artifact}`);
      return failed(`Upload failed: ${causeOf(error)}`, 'other');
    }
  };
}
