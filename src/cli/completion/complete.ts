import type { Command, Option } from 'commander';
import { listApps } from '../../api/apps/apps.js';
import { listCells } from '../../api/cells.js';
import { ApiClient } from '../../client/api-client.js';
import { chooseForFlags } from '../contexts/choose.js';
import { contextNames, LOCAL_CONTEXT } from '../contexts/store.js';
import { resolveTarget } from '../target.js';

/** A prompt must not hang on a cluster that is away. */
const PATIENCE_MS = 1500;

type Candidate = readonly [word: string, description?: string];

/** Where the cursor stands. */
interface Place {
  command: Command;
  operands: string[];
  /** It is the value of this. */
  option?: Option;
  isAfterDashes: boolean;
  values: Record<string, string>;
}

const optionNamed = (command: Command, word: string): Option | undefined =>
  command.options.find(({ long, short }) => word === long || word === short);

function placeAfter(program: Command, words: readonly string[]): Place {
  const place: Place = { command: program, operands: [], isAfterDashes: false, values: {} };
  for (const word of words) {
    const [flag = '', value] = word.split(/=(.*)/s);
    const [named, inner] = [
      optionNamed(place.command, flag),
      place.command.commands.find((one) => one.name() === word),
    ];
    if (place.option) [place.values[place.option.attributeName()], place.option] = [word, undefined];
    else if (word === '--') place.isAfterDashes = true;
    else if (named && value !== undefined) place.values[named.attributeName()] = value;
    else if (word.startsWith('-')) place.option = named?.required ? named : undefined;
    else if (inner && place.operands.length === 0) place.command = inner;
    else if (word !== 'help' || place.command.commands.length === 0) place.operands.push(word);
  }
  return place;
}

/** `kind` is what the command's usage calls the word, such as `app/service`. */
async function namesFor(kind: string, { command, values }: Place): Promise<string[]> {
  if (kind === 'context') return [LOCAL_CONTEXT, ...contextNames()];
  const [verb, group] = [command.name(), command.parent?.name()];
  const isWork = kind.startsWith('app') || kind === 'instance' || ['run', 'why'].includes(verb);
  if (!optionNamed(command, '--server') || (!isWork && kind !== 'cell')) return [];
  const [client, signal] = [new ApiClient(resolveTarget(chooseForFlags(values))), AbortSignal.timeout(PATIENCE_MS)];
  if (kind === 'cell') return (await client.call(listCells, {}, { signal })).cells.map(({ id }) => id);
  return (await client.call(listApps, {}, { signal })).apps.flatMap(({ name: app, services, jobs }) => {
    if (kind === 'app' || group === 'resources') return app;
    if (group === 'secret') return `${app}/`;
    const work = kind.includes('service') || kind === 'instance' ? services : [...services, ...jobs];
    return [...(kind.startsWith('app/') || verb === 'run' ? [] : [app]), ...work.map(({ name }) => `${app}/${name}`)];
  });
}

async function valuesFor(place: Place, word: string): Promise<readonly string[]> {
  const { command, option, operands } = place;
  if (option?.name() === 'env')
    return (await import('./environments.js')).environmentsIn(place.values.apply ?? operands[0] ?? '.');
  if (option)
    return (
      option.argChoices ?? (['context', 'cell', 'app'].includes(option.name()) ? namesFor(option.name(), place) : [])
    );
  const argument = command.registeredArguments[operands.length];
  if (!argument) return [];
  if (command.parent?.name() === 'context' && command.name() !== 'add') return namesFor('context', place);
  if (command.name() !== 'cp') return argument.argChoices ?? namesFor(argument.name(), place);
  return /^[^./~]/.test(word) ? (await namesFor('app/service', place)).map((name) => `${name}:`) : [];
}

async function candidatesAt(place: Place, word: string): Promise<Candidate[]> {
  const { command, option, isAfterDashes } = place;
  const help = command.createHelp();
  if (isAfterDashes) return [];
  if (!option && word.startsWith('-')) {
    const [flag = '', value] = word.split(/=(.*)/s);
    const named = value === undefined ? undefined : optionNamed(command, flag);
    if (named) return (await valuesFor({ ...place, option: named }, value!)).map((one) => [`${flag}=${one}`]);
    return help.visibleOptions(command).map(({ long, short, description }) => [long ?? short!, description]);
  }
  if (!option && command.commands.length > 0 && place.operands.length === 0)
    return help.visibleCommands(command).map((one) => [one.name(), one.summary() || one.description()]);
  return (await valuesFor(place, word)).map((one) => [one]);
}

/** The last of the words is the one under the cursor. Nothing that goes wrong is worth a message in a prompt. */
export async function complete(program: Command, words: readonly string[]): Promise<void> {
  const word = words.at(-1) ?? '';
  const candidates = await candidatesAt(placeAfter(program, words.slice(0, -1)), word).catch(() => []);
  // Names come from a server, and a shell puts them on the command line as they are.
  const offered = candidates.filter(([name]) => name.startsWith(word) && /^[\w./:=@-]+$/.test(name));
  const lines = offered.map(([name, description]) =>
    description ? `${name}\t${description.split('\n')[0]}\n` : `${name}\n`,
  );
  process.stdout.write(lines.join(''));
}
