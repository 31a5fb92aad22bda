import { rotateKey } from '../../api/storage.js';
import { ApiClient } from '../../client/api-client.js';
import { messageOf } from '../../platform/errors.js';
import type { RotationProgress } from '../../store/store.js';
import { count } from '../output/words.js';
import { resolveTarget, type TargetOptions } from '../target.js';

const REPORT_EVERY_MS = 2000;

function outcomeOf({ key, generated, reencrypted, unused = [] }: RotationProgress): string[] {
  const lines = [`Everything is encrypted with the key "${key}" (${count(reencrypted, 'value')} re-encrypted).`];
  if (generated) lines.push("It is new, in encryption.key in the server's data folder: renew your copy of that file.");
  else if (reencrypted === 0) {
    lines.push("To change keys, put a new one on the first line of every server's key file, and run this again.");
  }
  if (unused.length > 0)
    lines.push(`Only earlier backups still need ${unused.map((label) => `"${label}"`).join(', ')}.`);
  return lines;
}

export async function rotate(options: TargetOptions): Promise<void> {
  let last: RotationProgress | undefined;
  let reportedAtMs = performance.now();
  try {
    for await (const { error, ...progress } of new ApiClient(resolveTarget(options)).lines(rotateKey, {})) {
      last = progress;
      if (error) throw new Error(error);
      if (performance.now() - reportedAtMs < REPORT_EVERY_MS) continue;
      reportedAtMs = performance.now();
      process.stderr.write(`${count(progress.reencrypted, 'value')} re-encrypted so far\n`);
    }
    if (!last?.unused) throw new Error('the server ended it early');
  } catch (cause) {
    if (!last) throw cause;
    const advice = 'Nothing is lost: keep every key, and run it again.';
    throw new Error(`the rotation did not finish: ${messageOf(cause)}. ${advice}`, { cause });
  }
  process.stdout.write(`${outcomeOf(last).join('\n')}\n`);
}
