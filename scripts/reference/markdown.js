// What the generated pages share. Prettier lays the result out.

export const code = (text) => `\`${text}\``;

export const fenced = (language, text) => `\`\`\`${language}\n${text.trimEnd()}\n\`\`\``;

export function table(head, rows) {
  const line = (cells) => `| ${cells.map((cell = '') => cell.replaceAll('|', '\\|')).join(' | ')} |`;
  return rows.length > 0 && [head, head.map(() => '-'), ...rows].map(line).join('\n');
}

/** Blocks that are false or empty are left out. */
export function page(title, source, blocks) {
  const notice = `<!-- Generated from ${source} by \`npm run generate:reference\`. Edit the source, not this page. -->`;
  return [`# ${title}`, notice, ...blocks.flat(Infinity)].filter(Boolean).join('\n\n');
}

export function described(name, description) {
  if (!description) throw new Error(`${name} has no description`);
  return description;
}

/** `guides` has, for each page's path from docs/, the names that the page explains. Returns a name's "See …". */
export function seeAlso(guides) {
  const wordsOf = (path) => path.replace(/^.*[/#]|\.md$/g, '').replaceAll('-', ' ');
  const link = (path) => `[${wordsOf(path).replace(/\b(https|bbs)\b/, (word) => word.toUpperCase())}](../${path})`;
  return (name) => {
    const paths = Object.keys(guides).filter((path) => guides[path].includes(name));
    return paths.length > 0 ? `See ${paths.map(link).join(' and ')}.` : '';
  };
}
