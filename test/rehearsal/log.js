import { appendFileSync } from 'node:fs';

/** For whoever wants to watch, since the test's own output comes only at its end. */
export function log(text) {
  const file = process.env.REHEARSAL_LOG;
  if (file) appendFileSync(file, `[${new Date().toISOString().slice(11, 23)}] ${text.trimEnd()}\n`);
}
