import type { LogOutput } from '../../api/logs.js';
import { ApiClient } from '../../client/api-client.js';
import type { Target } from '../../client/target.js';
import { note, print } from '../output/style.js';
import { parseTime } from '../parse-time.js';
import { parseSubject } from '../subject.js';
import { UsageError } from '../usage-error.js';
import { LogPrinter } from './log-printer.js';
import { LogReader, outputDrained } from './log-reader.js';

export interface LogsOptions {
  follow?: boolean;
  tail?: string;
  since?: string;
  until?: string;
  grep?: string;
  json?: boolean;
}

function asJson({ timeMs, logGuid, index, containerId, source, stream, data }: LogOutput): string {
  const [app, name] = logGuid.split('/');
  const text = Buffer.from(data, 'base64').toString();
  return JSON.stringify({ time: new Date(timeMs).toISOString(), app, name, index, containerId, source, stream, text });
}

export async function logs(
  target: Target,
  subject: string,
  { follow = false, tail, since, until, grep, json }: LogsOptions,
): Promise<void> {
  if (tail !== undefined && !/^\d{1,9}$/.test(tail))
    throw new UsageError(`--tail takes a number of lines, not "${tail}"`);
  const [fromMs, untilMs] = [parseTime('--since', since), parseTime('--until', until)].map((time) =>
    time === undefined ? undefined : Date.parse(time),
  );
  if (untilMs !== undefined && follow) throw new UsageError('--until does not go with --follow');
  if (fromMs! > untilMs!) throw new UsageError('--since is later than --until, so nothing lies between them');
  const query = {
    ...parseSubject(subject),
    tail: tail === undefined ? undefined : Number(tail),
    fromMs,
    untilMs,
    grep: grep || undefined,
  };
  const printer = new LogPrinter();
  try {
    for await (const line of new LogReader(new ApiClient(target), query).read({ follow, reached: false })) {
      if (line.kind === 'cell-away') note(`the cell ${line.cellId} is not connected, so its output is missing for now`);
      if (line.kind !== 'output') continue;
      if (json) print(asJson(line));
      else printer.print(line);
      await outputDrained();
    }
  } finally {
    printer.flush();
  }
}
