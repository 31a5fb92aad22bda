// Checks, offline, the links of every Markdown file, the docs/ paths that other files name, and the manual's index.
import { execFileSync } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';
import { join, posix } from 'node:path';
import Slugger from 'github-slugger';
import { marked } from 'marked';

const INDEX = 'docs/README.md';
const OUTSIDE = /^([a-z][a-z\d+.-]*:|\/\/)/i;
/** Not after a slash, where it is part of a URL or of another folder's path. */
const NAMED_PAGE = /(?<![\w-]\/|[\w-])docs\/[\w./-]+\.md(#[\w-]+)?/g;

const textOf = (token) => (token.tokens ? token.tokens.map(textOf).join('') : token.type === 'html' ? '' : token.text);

/** The anchors are those that GitHub gives the headings. */
function parse(markdown) {
  const [slugger, anchors, links] = [new Slugger(), new Set(), []];
  marked.walkTokens(marked.lexer(markdown), (token) => {
    if (token.type === 'heading') anchors.add(slugger.slug(textOf(token)));
    if (token.type === 'link' || token.type === 'image') links.push(token.href);
    if (token.type !== 'html') return;
    for (const [, name, value] of token.text.matchAll(/\b(id|name|href|src)="([^"]*)"/g)) {
      if (name === 'id' || name === 'name') anchors.add(value);
      else links.push(value);
    }
  });
  return { anchors, links: links.filter((link) => !OUTSIDE.test(link)) };
}

/** `files` has each file's text by its path. Returns a line for each fault. */
export function brokenLinks(files) {
  const paths = [...files.keys()];
  const pages = new Map(paths.filter((path) => path.endsWith('.md')).map((path) => [path, parse(files.get(path))]));
  const isFolder = (target) => target === '' || paths.some((path) => path.startsWith(posix.join(target, '/')));
  const [faults, listed] = [[], new Set([INDEX])];

  function check(path, link, base) {
    const url = new URL(link, `file:///repository/${base}`);
    const [target, anchor] = [url.pathname.replace('/repository/', ''), url.hash.slice(1)].map(decodeURIComponent);
    if (path === INDEX) listed.add(target);
    const report = (cause) => {
      const lines = files.get(path).split('\n');
      faults.push(`${path}:${lines.findIndex((line) => line.includes(link)) + 1}: ${link}: ${cause}`);
    };
    if (!files.has(target) && !isFolder(target)) report('no such file');
    else if (anchor && pages.get(target)?.anchors.has(anchor) === false) report('no such heading');
  }

  for (const [path, text] of files) {
    for (const link of new Set(pages.get(path)?.links)) check(path, link, path);
    for (const link of new Set(text.match(NAMED_PAGE)))
      if (!pages.get(path)?.links.includes(link)) check(path, link, '');
  }
  const unlisted = [...pages.keys()].filter((path) => path.startsWith('docs/') && !listed.has(path));
  return [...faults, ...unlisted.map((path) => `${path}: not listed in ${INDEX}`)];
}

if (process.argv[1] === import.meta.filename) {
  process.chdir(join(import.meta.dirname, '..'));
  const listing = execFileSync('git', ['ls-files', '-z', '--cached', '--others', '--exclude-standard'], {
    encoding: 'utf8',
  });
  const paths = listing.split('\0').filter((path) => existsSync(path));
  const faults = brokenLinks(new Map(paths.map((path) => [path, readFileSync(path, 'utf8')])));
  for (const fault of faults) console.error(fault);
  process.exitCode = faults.length > 0 ? 1 : 0;
}
