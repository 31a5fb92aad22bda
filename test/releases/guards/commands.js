// A program's commands and flags, as its help shows them.

/** Under a heading, each entry's term and its description, which may be wrapped. */
function entriesOf(help, heading) {
  const sections = help.split(/\n\n/).filter((section) => heading.test(section));
  return sections
    .flatMap((section) => section.split(/\n {2}(?=\S)/).slice(1))
    .map((entry) => /^(.*?)(?: {2,}|\n|$)([^]*)/.exec(entry))
    .map(([, term, description]) => ({ term, description: description.replace(/\s+/g, ' ') }));
}

function flagsIn(help) {
  const flags = entriesOf(help, /^.*:\n {2}-/).flatMap(({ term, description }) => {
    const [, value = ''] = / ([<[].*)/.exec(term) ?? [];
    const [, choices] = /choices: ((?:"[^"]*"(?:, )?)+)/.exec(description) ?? [];
    const flag = {
      value: { '<': 'needed', '[': 'optional' }[value[0]] ?? 'none',
      variable: /env: (\w+)/.exec(description)?.[1],
      choices: choices?.match(/"[^"]*"/g),
    };
    return term.match(/(?<=^|, )-[\w-]+/g).map((name) => [name, flag]);
  });
  return Object.fromEntries(flags);
}

/** How many arguments a term such as `scale [options] <app> [count...]` takes. */
function arityOf(term) {
  const words = term.split(' ').filter((word) => /^[<[]/.test(word) && word !== '[options]');
  const most = words.some((word) => word.includes('...')) ? Infinity : words.length;
  return { least: words.filter((word) => word.startsWith('<')).length, most };
}

const subcommandsIn = (help) =>
  entriesOf(help, /^.*:\n {2}[a-z]/).filter(({ term }) => !/^help\b/.test(term) && help.includes('\n  help [command]'));

/** `helpOf` takes a command's words. With `among`, only those commands are looked at. */
export async function commandsOf(helpOf, among) {
  const commands = {};
  async function visit(words, term) {
    const help = await helpOf(words);
    commands[['skep', ...words].join(' ')] = { flags: flagsIn(help), ...arityOf(term) };
    for (const { term } of subcommandsIn(help)) {
      for (const name of term.split(' ')[0].split('|'))
        if (!among || ['skep', ...words, name].join(' ') in among) await visit([...words, name], term);
    }
  }
  await visit([], '');
  return commands;
}

function* flagBreaks(before, after, name) {
  if (!after) return yield `${name} is gone`;
  if (after.value !== before.value && !(before.value === 'needed' && after.value === 'optional'))
    yield `${name}: its value was ${before.value}, and is ${after.value}`;
  if (before.variable && before.variable !== after.variable) yield `${name} no longer reads ${before.variable}`;
  if (!after.choices) return;
  for (const choice of before.choices ?? ['any value'])
    if (!after.choices.includes(choice)) yield `${name} no longer takes ${choice}`;
}

export function commandBreaks(before, after) {
  return Object.entries(before).flatMap(([command, { flags, least, most }]) => {
    const now = after[command];
    if (!now) return `${command} is gone`;
    return [
      ...(now.least > least ? [`${command} needs more arguments`] : []),
      ...(now.most < most ? [`${command} takes fewer arguments`] : []),
      ...Object.entries(flags).flatMap(([name, flag]) => [...flagBreaks(flag, now.flags[name], `${command} ${name}`)]),
    ];
  });
}
