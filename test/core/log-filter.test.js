// Secrets in output that is cut anywhere, and read with any filter.
import fc from '../support/seeded.js';
import { expect, test } from 'vitest';
import { asBytes } from '../../src/api/log-masking.js';
import { LineSearch } from '../../src/api/log-search.js';
import { grepMatcher } from '../../src/api/log-text.js';
import { LogFilter } from '../../src/server/apps/log-filter.js';

const SECRET = 'pä55-w0rd-pä55';
const CAUGHT_UP = { kind: 'caught-up' };

const entriesOf = (pieces, fields) =>
  pieces.map((piece, at) => ({
    ...{ kind: 'output', containerId: 'c', logGuid: 'shop/web', source: 'APP', stream: 'stdout' },
    ...{ position: at + 1, timeMs: at, data: Buffer.from(piece).toString('base64'), ...fields },
  }));

function cut(text, places) {
  const bytes = Buffer.from(text);
  const borders = [...new Set([0, ...places.map((place) => place % bytes.length), bytes.length])].sort((a, b) => a - b);
  return borders.slice(1).map((end, at) => bytes.subarray(borders[at], end));
}

function shown(entries, { tail, ...query } = {}, secrets = [SECRET]) {
  const filter = new LogFilter({ query, tail, secrets: () => secrets.map(asBytes), kept: { characters: 0 } });
  const lines = entries.flatMap((entry) => [...filter.take(entry)]);
  return Buffer.concat(lines.flatMap(({ data }) => (data ? Buffer.from(data, 'base64') : []))).toString();
}

test('wherever output is cut, written or live, it reads as if it were whole', () => {
  const part = fc.constantFrom(SECRET, `${SECRET}\n`, 'pä55-w ', 'p ', 'text\n', 'ü');
  fc.assert(
    fc.property(fc.array(part), fc.array(fc.nat(), { maxLength: 60 }), fc.boolean(), (parts, places, isLive) => {
      const text = `${parts.join('')}\n`;
      const entries = entriesOf(cut(text, places));
      expect(shown(isLive ? [CAUGHT_UP, ...entries] : [...entries, CAUGHT_UP])).toBe(
        text.replaceAll(SECRET, '[secret]'),
      );
    }),
  );
});

test('secrets that overlap leave nothing of either', () => {
  expect(shown(entriesOf(['a abcdef', 'gh b\n']), {}, ['abcdef', 'cdefgh'])).toMatch(/^a (\[secret\])+ b\n$/);
});

test('an end that only looks like the start of a secret is shown', () => {
  expect(shown([...entriesOf(['all up']), CAUGHT_UP])).toBe('all up');
});

test('reading that begins or ends inside a secret shows none of it', () => {
  const [first, second] = entriesOf(['key p', 'ä55-w0rd-pä55 ok\n']);
  expect(shown([first, second, CAUGHT_UP], { untilMs: 0 })).toBe('key [secret]');
  expect(shown([{ ...second, before: first.data }, CAUGHT_UP])).toBe('[secret] ok\n');
  expect(shown([second, CAUGHT_UP])).toBe('[secret] ok\n');
});

test.each(['w0rd', 'key pä', 'secret'])(
  'a search for "%s" leaves no trace of a line that has it only in a secret',
  (text) => {
    const entries = [...entriesOf([`first ${text}\n`, `key ${SECRET}\n`]), CAUGHT_UP];
    for (const query of [{ grep: text }, { search: text }])
      expect(shown(entries, { ...query, tail: 1 })).toBe(`first ${text}\n`);
  },
);

test.each(['needle', 'ok'])('a line so long that a search for "%s" cuts it inside a secret', (grep) => {
  const onCell = new LineSearch(grepMatcher(grep));
  const entries = entriesOf([`needle${'.'.repeat(70_000)}pä5`, '5-w0rd-pä55 ok\n'], { before: '' });
  expect(shown([...entries.flatMap((entry) => onCell.take(entry) ?? []), CAUGHT_UP], { grep })).toMatch(
    /^(needle\.+\[secret\]\n|\[secret\] ok\n)$/,
  );
});

test('the tail of a time range is counted in lines, wherever they are cut', () => {
  fc.assert(
    fc.property(fc.array(fc.nat()), fc.nat(6), fc.constantFrom('', '\n'), (places, tail, end) => {
      const lines = ['one\n', 'two\n', '\n', `four${end}`];
      const entries = [...entriesOf(cut(lines.join(''), places)), ...entriesOf(['late\n'], { timeMs: 999 }), CAUGHT_UP];
      expect(shown(entries, { tail, untilMs: 500 }, [])).toBe(tail === 0 ? '' : lines.slice(-tail).join(''));
    }),
  );
});
