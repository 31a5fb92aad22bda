import { exactNumber } from './numbers.js';

function endOfString(text: string, opening: number): number {
  for (let quote = text.indexOf('"', opening + 1); quote !== -1; quote = text.indexOf('"', quote + 1)) {
    let backslashes = 0;
    while (text[quote - 1 - backslashes] === '\\') backslashes++;
    if (backslashes % 2 === 0) return quote + 1;
  }
  return text.length;
}

/** `JSON.parse`, except that a number which it would round comes back as a decimal string. */
export function parseExactJson(bytes: Uint8Array): unknown {
  const text = Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length).toString();
  const token = /"|-?\d[\d.eE+-]*/g;
  let [quoted, copied] = ['', 0];
  for (let match = token.exec(text); match; match = token.exec(text)) {
    if (match[0] === '"') {
      token.lastIndex = endOfString(text, match.index);
    } else if (typeof exactNumber(match[0]) === 'string') {
      quoted += `${text.slice(copied, match.index)}"${match[0]}"`;
      copied = token.lastIndex;
    }
  }
  return JSON.parse(quoted + text.slice(copied));
}
