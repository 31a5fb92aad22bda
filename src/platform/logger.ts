import { levels, pino } from 'pino';

type Fields = Record<string, unknown>;
type Write = (fields: Fields, message: string) => void;

export interface Logger {
  debug: Write;
  info: Write;
  warn: Write;
  error: Write;
  child(fields: Fields): Logger;
}

function readable(line: string): string {
  const { time, level, msg, ...fields } = JSON.parse(line) as Fields;
  const details = Object.entries(fields).map(([name, value]) => ` ${name}=${JSON.stringify(value)}`);
  const clock = new Date(String(time)).toTimeString().slice(0, 'hh:mm:ss'.length);
  return `${clock} ${String(level).padEnd(5)} ${String(msg)}${details.join('')}\n`;
}

/** Logs to stderr: JSON, or readable lines on a terminal. */
export function createLogger(wanted = process.env.SKEP_LOG_LEVEL ?? ''): Logger {
  const level = wanted.trim().toLowerCase().replace('warning', 'warn') || 'info';
  if (level !== 'silent' && !Object.hasOwn(levels.values, level))
    throw new Error(`SKEP_LOG_LEVEL takes debug, info, warn or error, not "${wanted}"`);
  const format = process.stderr.isTTY ? readable : (line: string) => line;
  return pino(
    {
      level,
      base: null,
      timestamp: pino.stdTimeFunctions.isoTime,
      formatters: { level: (label) => ({ level: label }) },
    },
    { write: (line) => void process.stderr.write(format(line)) },
  );
}
