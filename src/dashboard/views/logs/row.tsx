import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import { visibleText } from '../../../api/log-text.js';
import { clockTime, formatNumber } from '../../format.js';
import type { Line } from './log-buffer.js';

const COLOURS = 5;
const SHOWN_CHARACTERS = 4000;

const colourOf = (writer: string): number =>
  [...writer].reduce((sum, letter) => sum + letter.charCodeAt(0), 0) % COLOURS;

export function Row({ line: { timeMs, writer, stream, text }, search }: { line: Line; search: string }): JSX.Element {
  const [isWhole, setWhole] = useState(false);
  const whole = visibleText(text);
  const at = search ? whole.toLowerCase().indexOf(search.toLowerCase()) : -1;
  const end = at + search.length;
  const shown = isWhole ? whole : whole.slice(0, Math.max(SHOWN_CHARACTERS, end));
  return (
    <div class={`line ${stream}`}>
      <time>{clockTime(timeMs)}</time>
      <span class={`writer colour-${colourOf(writer)}`}>{writer}</span>
      <span>
        {at < 0 ? shown : [shown.slice(0, at), <mark key="mark">{shown.slice(at, end)}</mark>, shown.slice(end)]}
        {shown.length < whole.length && (
          <button onClick={() => setWhole(true)}>
            Show {formatNumber(whole.length - shown.length)} more characters
          </button>
        )}
      </span>
    </div>
  );
}
