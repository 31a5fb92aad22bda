// Which images a Dockerfile needs. The cell fetches them itself, so that buildah needs neither a registry nor its login.
import { isDeepStrictEqual } from 'node:util';
import { Arg, DockerfileParser, From, type Instruction, ModifiableInstruction } from 'dockerfile-ast';
import { rootFsOf } from '../../manifest/isolation.js';
import { ARCHITECTURE } from '../runtime/oci/images/manifests.js';
import { Refusal } from '../runtime/runtime.js';
import { checkKeywords, type Copied, copiedBy, lineOf } from './dockerfile-checks.js';
import { expand } from './dockerfile-variables.js';

const PLATFORM_ARGS = ['BUILD', 'TARGET'].flatMap((side): [string, string][] => [
  [`${side}PLATFORM`, `linux/${ARCHITECTURE}`],
  [`${side}OS`, 'linux'],
  [`${side}ARCH`, ARCHITECTURE],
]);

export interface Needs {
  /** With their variables filled in. */
  images: string[];
  hasHereDocuments: boolean;
  /** What its steps mount of the source or of earlier stages. */
  binds: Bind[];
  copies: Copied[];
  /**
   * The Dockerfile, with an id in the place of each of those images. buildah's cache overlooks changes in what a step
   * mounts, so an ARG before each such step has the key that stands for that.
   */
  rewritten(idOf: (image: string) => string, keys: ReadonlyMap<Bind, string>): string;
}

export interface Bind {
  /** Within the source. Absent for a stage's files. */
  path?: string;
  /** Of the step. */
  line: number;
}

type Range = ReturnType<Instruction['getRange']>;

interface Source {
  name: string;
  /** The name before its variables were filled in. */
  written?: string;
  /** Where it is written, and what else stands before and after it there. */
  range: Range;
  around: [string, string];
}

interface Stage {
  name: string | undefined;
  /** Stages or images: its base, then whatever it copies or mounts from. */
  sources: Source[];
  instructions: Instruction[];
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
  return sources.map((source) => ({ ...source, name: expand(source.name, variables), written: source.name }));
}

function checkFilled({ name, written, range }: Source): void {
  if (!written?.includes('$') || rootFsOf(name) !== undefined) return;
  throw new Refusal(
    `line ${range.start.line + 1} of the Dockerfile names "${written}", which comes to "${name}" and is no image. Check its ARG lines and "build.args".`,
  );
}

/** Leaves out mounts of images: the image's id is written into the step, and so is in buildah's cache key already. */
function bindsOf(instruction: Instruction, images: readonly Source[]): Bind[] {
  const flags = instruction instanceof ModifiableInstruction ? instruction.getFlags() : [];
  return flags.flatMap((flag) => {
    const pairs = (flag.getValue() ?? '').split(',').map((option) => option.split('='));
    const options = Object.fromEntries(pairs) as Record<string, string | undefined>;
    const { type = 'bind', from, src = '.', source = src } = options;
    if (flag.getName() !== 'mount' || type !== 'bind') return [];
    if (images.some(({ range }) => isDeepStrictEqual(range, flag.getRange()))) return [];
    return { path: from === undefined ? source : undefined, line: lineOf(instruction) };
  });
}

function edited(text: string, edits: readonly { range: Range; text: string }[]): string {
  const starts = [0, ...[...text.matchAll(/\r\n?|\n/g)].map(({ index, 0: end }) => index + end.length)];
  const offsetOf = ({ line, character }: Range['start']): number => starts[line]! + character;
  return edits
    .toSorted((a, b) => offsetOf(b.range.start) - offsetOf(a.range.start))
    .reduce(
      (rest, edit) => rest.slice(0, offsetOf(edit.range.start)) + edit.text + rest.slice(offsetOf(edit.range.end)),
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
        instructions: [],
      });
      variables = new Map(globals);
    } else if (instruction instanceof Arg) {
      for (const property of instruction.getProperties()) {
        const [name, usual] = [property.getName(), property.getValue() ?? undefined];
        const value = Object.hasOwn(args, name) ? args[name] : usual && expand(usual, variables);
        if (value !== undefined) variables.set(name, value);
      }
    } else {
      stages.at(-1)?.sources.push(...filled(sourcesOf(instruction), variables));
      stages.at(-1)?.instructions.push(instruction);
    }
  }
  return stages;
}

/** Only the stages that the target is made from count. */
export function needsOfDockerfile(text: string, target: string, args: Record<string, string>): Needs {
  const instructions = DockerfileParser.parse(text).getInstructions();
  checkKeywords(instructions);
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
  images.forEach(checkFilled);
  const isHereDocument = (one: Instruction): boolean =>
    ['RUN', 'COPY', 'ADD'].includes(one.getKeyword()) &&
    one.getArguments().some((word) => /^<<-?["']?[a-z_]/i.test(word.getValue()));
  const binds = [...needed].flatMap((stage) => stage.instructions.flatMap((one) => bindsOf(one, images)));
  return {
    images: [...new Set(images.map(({ name }) => name))],
    hasHereDocuments: instructions.some(isHereDocument),
    binds,
    copies: [...needed].flatMap((stage) => stage.instructions.flatMap(copiedBy)),
    rewritten: (idOf, keys) =>
      edited(text, [
        ...images.map(({ name, range, around }) => ({ range, text: around.join(idOf(name)) })),
        ...binds.map((bind, at) => {
          const start = { line: bind.line, character: 0 };
          return { range: { start, end: start }, text: `ARG SKEP_MOUNT_${at + 1}=${keys.get(bind)}\n` };
        }),
      ]),
  };
}
