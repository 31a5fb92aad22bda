// docs/reference/commands.md, from the commands as commander holds them.
import { code, described, fenced, page, seeAlso, table } from './markdown.js';

const see = seeAlso({
  'guides/everyday-commands.md': ['init', 'plan', 'apply', 'status', 'run', 'logs', 'completion'],
  'concepts/deploys.md': ['apply', 'restart', 'rollback', 'history'],
  'concepts/secrets.md': ['secret'],
  'concepts/resources.md': ['resources'],
  'concepts/security.md': ['token', 'credentials'],
  'guides/backups.md': ['volume', 'backup', 'restore'],
  'guides/builds.md': ['build'],
  'guides/changing-settings.md': ['settings'],
  'guides/cluster.md': ['machines', 'cells', 'drain', 'uncordon', 'rebalance', 'resume'],
  'guides/hosting-plugins.md': ['plugin inspect'],
  'guides/https.md': ['local-ca'],
  'guides/machines.md': ['setup', 'install', 'uninstall', 'doctor'],
  'guides/managing-volumes.md': ['volume'],
  'guides/monitoring.md': ['events', 'alerts'],
  'guides/debugging.md': ['exec', 'forward', 'cp'],
  'guides/routers.md': ['router'],
  'guides/scaling.md': ['scale'],
  'guides/shipping-providers.md': ['plugin build'],
  'guides/troubleshooting.md': ['why'],
  'guides/upgrading.md': ['upgrade'],
  'reference/agent.md': ['agent', 'node-config'],
  'reference/bbs-commands.md': ['lrp', 'task', 'domain'],
  'reference/contexts.md': ['context'],
  'reference/daemons.md': ['dev', 'server', 'cell', 'router'],
  'reference/dashboard.md': ['ui'],
  'reference/problems.md': ['problems'],
  'reference/storage.md': ['backup', 'restore', 'key'],
});

const CLUSTER_FLAGS = ['--context', '--server', '--credentials'];

/** Help is written for a terminal, so flags, variables and paths are marked as code here. */
const marked = (text) =>
  text.replace(/`[^`]*`|(?<![\w-])--?[a-z][\w-]*|\b(?:SKEP|NODE)_\w+|(?<!\S)[~/][\w./-]*\w|\$\w+/g, (word) =>
    word.startsWith('`') ? word : code(word),
  );

const sentence = (text) => `${marked(text.replace(/^[a-z]/, (letter) => letter.toUpperCase()))}.`;

function rowOf(name, term, { description, argChoices, defaultValue, defaultValueDescription }) {
  const [, meaning, inWords] = /^(.*?)(?: \(default: (.*)\))?$/s.exec(described(`${name} ${term}`, description));
  const choices = argChoices ? ` One of ${argChoices.map(code).join(', ')}.` : '';
  const value = defaultValueDescription ?? defaultValue;
  return [code(term), sentence(meaning) + choices, inWords ? marked(inWords) : value && code(value)];
}

/** Without the columns that no row fills. */
function tableOf(head, rows) {
  const filled = (cells) => cells.filter((_, at) => rows.some((row) => row[at]));
  return table(filled(head), rows.map(filled));
}

function flagTable(name, options) {
  const rows = options.map((flag) => [...rowOf(name, flag.flags, flag), flag.envVar && code(flag.envVar)]);
  return tableOf(['Flag', 'Meaning', 'Default', 'Variable'], rows);
}

export function commandsPage(program) {
  const help = program.createHelp();
  const childrenOf = (command) => help.visibleCommands(command).filter((child) => child.name() !== 'help');
  const flagsOf = (command) => command.options.filter(({ hidden }) => !hidden);
  const clusterFlagsOf = (command) => flagsOf(command).filter(({ long }) => CLUSTER_FLAGS.includes(long));
  const nameOf = (command) => (command.parent ? `${nameOf(command.parent)} ${command.name()}` : command.name());

  function sectionOf(command) {
    const name = nameOf(command);
    const isClient = clusterFlagsOf(command).length === CLUSTER_FLAGS.length;
    const flags = flagsOf(command).filter(({ long }) => !isClient || !CLUSTER_FLAGS.includes(long));
    const summary = sentence(described(name, command.description()));
    const argumentRows = command.registeredArguments.map((argument) => rowOf(name, argument.name(), argument));
    return [
      `${command.parent === program ? '##' : '###'} ${name}`,
      `${summary} ${see(name.replace('skep ', ''))}`,
      fenced('text', help.commandUsage(command).replace(/\n +/g, '\n')),
      tableOf(['Argument', 'Meaning', 'Default'], argumentRows),
      flagTable(name, flags),
      isClient && 'Takes the [cluster flags](#cluster-flags).',
      childrenOf(command).map(sectionOf),
    ];
  }

  const commands = childrenOf(program);
  const status = commands.find((command) => command.name() === 'status');
  return page('Commands', 'src/cli/commands/', [
    'This page lists every command of `skep`, with its arguments and flags. `skep COMMAND --help` prints the same text, and `skep --version` prints the version. [Everyday commands](../guides/everyday-commands.md) explains how the commands for apps behave, and lists the exit statuses.',
    'Where a flag has a variable, you can set that environment variable instead. The flag wins if you give both. [Daemons](daemons.md) explains how skep reads these variables, and describes `SKEP_LOG_LEVEL`.',
    table(
      ['Command', 'What it does'],
      commands.map((one) => [`[${code(one.name())}](#skep-${one.name()})`, sentence(one.description())]),
    ),
    '## Cluster flags',
    'Commands that talk to a cluster use the current [context](contexts.md). These flags choose another cluster. You can also write `--context` before the command.',
    flagTable('skep status', clusterFlagsOf(status)),
    commands.map(sectionOf),
  ]);
}
