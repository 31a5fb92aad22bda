// Cron lines as people know them from crontab, Kubernetes, Spring, Quartz and AWS, put into the one form that croner reads.
import { Cron } from 'croner';
import { quote } from './faults.js';

interface Field {
  readonly name: string;
  readonly first: number;
  readonly last: number;
  readonly words?: readonly string[];
}

const MONTHS = 'JANUARY FEBRUARY MARCH APRIL MAY JUNE JULY AUGUST SEPTEMBER OCTOBER NOVEMBER DECEMBER'.split(' ');
const WEEKDAYS = 'SUNDAY MONDAY TUESDAY WEDNESDAY THURSDAY FRIDAY SATURDAY'.split(' ');
const FIELDS: readonly Field[] = [
  { name: 'second', first: 0, last: 59 },
  { name: 'minute', first: 0, last: 59 },
  { name: 'hour', first: 0, last: 23 },
  { name: 'day', first: 1, last: 31 },
  { name: 'month', first: 1, last: 12, words: MONTHS },
  { name: 'weekday', first: 0, last: 6, words: WEEKDAYS },
  { name: 'year', first: 1970, last: 2199 },
];
const WEEKDAY = 5;
const NICKNAMES = ['@hourly', '@daily', '@midnight', '@weekly', '@monthly', '@yearly', '@annually'];
/** A weekday's number, as against a step or the count after `#`. */
const WEEKDAY_NUMBER = /(?<![#/\d])\d/g;
const FIVE_FIELDS = 'write five fields (minute, hour, day, month, weekday), such as "30 2 * * *"';
/** Any time of the past will do to find out whether a line has times at all. */
const SOME_TIME = new Date(Date.UTC(2026, 0));

function numberOf(text: string, { first, words = [] }: Field): number {
  const at = words.findIndex((word) => word.slice(0, 3) === text);
  return at >= 0 ? first + at : /^\d+$/.test(text) ? Number(text) : NaN;
}

/** Rewrites what croner lacks: whole names, `5/15`, and a range that wraps around, such as `22-2`. */
function plainItem(written: string, field: Field): string {
  const { first, last, words = [] } = field;
  const item = written.replace(/[A-Z]{4,}/g, (name) =>
    words.some((word) => word.startsWith(name)) ? name.slice(0, 3) : name,
  );
  const [, start, step] = /^(\w*)\/(\d+)$/.exec(item) ?? [];
  if (step !== undefined) return start ? `${numberOf(start, field)}-${last}/${step}` : `*/${step}`;
  const [from = NaN, to = NaN] = /^\w+-\w+$/.test(item) ? item.split('-').map((end) => numberOf(end, field)) : [];
  return from > to && from <= last ? `${from}-${last},${first}-${to}` : item;
}

function plainField(written: string, at: number): string {
  const items = written.toUpperCase().replaceAll('?', '*').split(',');
  // Only a bare `*` tells croner that a day or a weekday does not count.
  return items.map((item) => (item === '*/1' ? '*' : plainItem(item, FIELDS[at]!))).join(',');
}

/** The ways to lay a line's fields out from second to year, the likeliest first. */
function layoutsOf(written: string[]): string[][] {
  // Quartz and AWS, whose lines end with a year, count the weekdays from 1 for Sunday.
  const fromOne = (fields: string[]): string[] =>
    fields.with(
      WEEKDAY,
      fields[WEEKDAY]!.replace(WEEKDAY_NUMBER, (day) => (day === '0' ? day : String(Number(day) - 1))),
    );
  const asks = (...places: number[]): boolean => places.some((at) => written[at] === '?');
  if (written.length === 5) return [['0', ...written]];
  if (written.length === 7) return asks(3, 5) ? [fromOne(written)] : [];
  if (written.length !== 6) return [];
  // Either the day or the weekday is `?`, whose place tells AWS's year at the end from seconds in front.
  return asks(2, 4) && !asks(3, 5) ? [fromOne(['0', ...written]), written] : [written];
}

function hasTimes(pattern: string): boolean | 'invalid' {
  try {
    return new Cron(pattern, { utcOffset: 0 }).nextRun(SOME_TIME) !== null;
  } catch {
    return 'invalid';
  }
}

/** From second to weekday, and perhaps year. */
export function fieldsOf(cron: string): string[] | undefined {
  if (cron.startsWith('@')) return undefined;
  return layoutsOf(cron.split(' '))
    .map((fields) => fields.map(plainField))
    .find((fields) => hasTimes(fields.join(' ')) !== 'invalid');
}

/** For croner. A line that was once accepted always has one, since it may be stored. */
export function patternOf(cron: string): string {
  return fieldsOf(cron)?.join(' ') ?? cron;
}

function describeBadField(written: string[]): string {
  const [fields] = layoutsOf(written);
  const isBad = (text: string, at: number): boolean =>
    hasTimes(FIELDS.map((_, place) => (place === at ? plainField(text, at) : '*')).join(' ')) === 'invalid';
  const at = fields?.findIndex(isBad) ?? -1;
  if (!fields || at < 0) return FIVE_FIELDS;
  const { name, first, last, words } = FIELDS[at]!;
  const names = words ? ` or ${words[0]!.slice(0, 3)} to ${words.at(-1)!.slice(0, 3)}` : '';
  const hint = fields === written && written.length === 6 ? '. Of six fields, the first is the second' : '';
  const step = Number(/\/(\d+)/.exec(fields[at]!)?.[1]);
  if (step > last) return `a step of ${step} does not fit into the ${name}s, which end at ${last}${hint}`;
  return `${quote(fields[at]!)} is no ${name}; write ${first} to ${last}${names}, a range, a list, or a step such as */2${hint}`;
}

/** What is wrong with a cron line, if anything. */
export function checkCron(cron: string): string | undefined {
  if (/^(CRON_)?TZ=/.test(cron)) return 'give the time zone as "timezone" instead';
  if (cron.startsWith('@')) {
    return NICKNAMES.includes(cron.toLowerCase()) ? undefined : `write one of ${NICKNAMES.join(', ')}, or five fields`;
  }
  if (cron.includes(':')) return FIVE_FIELDS;
  const written = cron.split(' ');
  const fields = fieldsOf(cron);
  if (!fields) return describeBadField(written);
  if (!hasTimes(fields.join(' '))) return 'there is no such day';
  const weekday = written[WEEKDAY] ?? '';
  // A 0 is not of Quartz, and 1-7 is every day to both.
  const numbers: string[] = weekday === '1-7' ? [] : (weekday.match(WEEKDAY_NUMBER) ?? []);
  if (
    fields.length === 6 &&
    written[3] === '?' &&
    written.length === 6 &&
    numbers.length > 0 &&
    !numbers.includes('0')
  ) {
    return 'weekday 1 is Sunday to Quartz but Monday to Spring; name the days, as in MON-FRI';
  }
  return undefined;
}

/** How a valid line may run at other times than its writer thinks. */
export function cronWarnings(cron: string): string[] {
  const fields = fieldsOf(cron);
  if (!fields) return [];
  const [, minute, hour, day, , weekday] = fields as [string, string, string, string, string, string];
  const warnings = ['minute', 'hour', 'day', 'month'].flatMap((period, at) => {
    const { name, first, last } = FIELDS[at]!;
    const step = Number(/^\*\/(\d+)$/.exec(fields[at]!)?.[1] ?? 1);
    const isUneven = period === 'month' ? step > 1 : (last + 1) % step !== 0;
    return isUneven
      ? [`*/${step} starts again at ${name} ${first} of each ${period}, so runs are not always ${step} ${name}s apart`]
      : [];
  });
  if (day !== '*' && weekday !== '*' && !weekday.startsWith('+')) {
    warnings.push('it runs on those days and also on those weekdays; for days that are both, put + before the weekday');
  }
  if (minute === '*' && /^(\d+|\*\/\d+)$/.test(hour)) {
    warnings.push('it runs in every minute of those hours; to run once in each, write 0 for the minute');
  }
  return warnings;
}
