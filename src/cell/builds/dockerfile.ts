// Which images a Dockerfile needs. The cell fetches them itself, so that buildah needs neither a registry nor its login.
import { DockerfileParser, From, type Instruction, ModifiableInstruction } from 'dockerfile-ast';
import { Refusal } from '../runtime/runtime.js';

const ARCHITECTURE = ({ x64: 'amd64' } as Record<string, string>)[process.arch] ?? process.arch;
const PLATFORM_ARGS = ['BUILD', 'TARGET'].flatMap((side): [string, string][] => [
  [`${side}PLATFORM`, `linux/${ARCHITECTURE}`],
  [`${side}OS`, 'linux'],
  [`${side}ARCH`, ARCHITECTURE],
]);

export interface Needs {
  /** With their variables filled in. */
  images: string[];
  hasHereDocuments: boolean;
  /** The Dockerfile, with an id in the place of each of those images. */
  withIds(idOf: (image: string) => string): string;
}

type Range = ReturnType<Instruction['getRange']>;

interface Source {
  name: string;
  /** Where it is written, and what else stands before and after it there. */
  range: Range;
  around: [string, string];
}

interface Stage {
  name: string | undefined;
  /** Stages or images: its base, then whatever it copies or mounts from. */
  sources: Source[];
}

function expand(text: string, variables: ReadonlyMap<string, string>): string {
  const expanded = text.replace(
    /\$(?:(\w+)|\{(\w+)(?::?([-+])((?:[^{}]|\{[^{}]*\})*))?\})/g,
    (_, bare?: string, braced?: string, operator?: string, word?: string) => {
      const value = variables.get(bare ?? braced!) ?? '';
      if (operator === undefined) return value;
      return (operator === '-') === (value === '') ? expand(word!, variables) : value;
    },
  );
  return expanded.replaceAll(/["']/g, '');
}

function sourcesOf(instruction: Instruction): Source[] {
  if (instruction instanceof From) {
    const range = instruction.getImageRange();
    return range ? [{ name: instruction.getImage()!, range, around: ['', ''] }] : [];
  }
  const flags = instruction instanceof ModifiableInstruction ? instruction.getFlags() : [];
  return flags.flatMap((flag) => {
    const [, before, name, after] =
      /^(--from=|--mount=(?:.*,)?from=)([^,]+)(.*)$/s.exec(`--${flag.getName()}=${flag.getValue()}`) ?? [];
    return name === undefined ? [] : { name, range: flag.getRange(), around: [before!, after!] };
  });
}

function filled(sources: Source[], variables: ReadonlyMap<string, string>): Source[] {
  return sources.map((source) => ({ ...source, name: expand(source.name, variables) }));
}

function replaced(text: string, images: readonly Source[], idOf: (image: string) => string): string {
  const starts = [0, ...[...text.matchAll(/\r\n?|\n/g)].map(({ index, 0: end }) => index + end.length)];
  const offsetOf = ({ line, character }: Range['start']): number => starts[line]! + character;
  return images
    .toSorted((a, b) => offsetOf(b.range.start) - offsetOf(a.range.start))
    .reduce(
      (rest, { name, range, around }) =>
        rest.slice(0, offsetOf(range.start)) + around.join(idOf(name)) + rest.slice(offsetOf(range.end)),
      text,
    );
}

function stagesOf(instructions: Instruction[], args: Record<string, string>): Stage[] {
  const stages: Stage[] = [];
  const globals = new Map(PLATFORM_ARGS);
  let variables = globals;
  for (const instruction of instructions) {
    if (instruction instanceof From) {
      stages.push({
        name: instruction.getBuildStage()?.toLowerCase(),
        sources: filled(sourcesOf(instruction), globals),
      });
      variables = new Map(globals);
    } else if (instruction.getKeyword() === 'ARG') {
      for (const word of instruction.getArguments()) {
        const [name = '', usual] = word.getValue().split(/=(.*)/s);
        const value = Object.hasOwn(args, name) ? args[name] : usual && expand(usual, variables);
        if (value !== undefined) variables.set(name, value);
      }
    } else {
      stages.at(-1)?.sources.push(...filled(sourcesOf(instruction), variables));
    }
  }
  return stages;
}

/** Only the stages that the target is made from count. */
export function needsOfDockerfile(text: string, target: string, args: Record<string, string>): Needs {
  const instructions = DockerfileParser.parse(text).getInstructions();
  const stages = stagesOf(instructions, args);
  if (stages.length === 0) throw new Refusal('the Dockerfile has no FROM line');
  const last = target ? stages.find(({ name }) => name === target.toLowerCase()) : stages.at(-1);
  if (!last) {
    const names = stages.flatMap(({ name }) => name ?? []).join(', ');
    throw new Refusal(`the Dockerfile has no stage "${target}". It has ${names || 'no named stage'}.`);
  }
  const [needed, images] = [new Set([last]), [] as Source[]];
  for (const stage of needed) {
    const earlier = stages.slice(0, stages.indexOf(stage));
    for (const source of stage.sources) {
      const from = earlier.findLast(({ name }, at) => name === source.name.toLowerCase() || String(at) === source.name);
      if (from) needed.add(from);
      else if (source.name !== 'scratch') images.push(source);
    }
  }
  const isHereDocument = (one: Instruction): boolean =>
    ['RUN', 'COPY', 'ADD'].includes(one.getKeyword()) &&
    one.getArguments().some((word) => /^<<-?["']?[a-z_]/i.test(word.getValue()));
  return {
    images: [...new Set(images.map(({ name }) => name))],
    hasHereDocuments: instructions.some(isHereDocument),
    withIds: (idOf) => replaced(text, images, idOf),
  };
}
