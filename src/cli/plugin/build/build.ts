import { mkdirSync, mkdtempSync, readdirSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, relative, resolve } from 'node:path';
import { licenceOfNode } from '../../../machine/release.js';
import { causeOf, messageOf } from '../../../platform/errors.js';
import { replaceFile, replaceFileWith } from '../../../platform/files.js';
import { PLATFORM } from '../../../plugin/host/discovery.js';
import { type Protocol, type StartOptions, startProvider } from '../../../plugin/index.js';
import { print, warn } from '../../output/style.js';
import { bundle, SCRIPT_HEADER } from './bundle.js';
import { nodeFor, prepareBlob, writeExecutable } from './executable.js';
import {
  type Archive,
  mirroredVersions,
  signChecksums,
  writeArchive,
  writeMirrorFiles,
  writeRegistryFiles,
} from './release-files.js';
import { type BuildOptions, type Subject, subjectOf } from './subject.js';

const START_LIMIT_MS = 60_000;

async function tryOut(path: string, options: StartOptions): Promise<void> {
  await (await startProvider(path, { timeoutMs: START_LIMIT_MS, ...options })).close();
}

/** Those that a registry should list. The script runs far from its project, so that a file which it lacks shows now. */
async function protocolsOf(script: string, work: string): Promise<Protocol[]> {
  const file = join(work, 'provider.cjs');
  writeFileSync(file, script);
  const protocols: Protocol[] = [4, 5, 6];
  const starts = await Promise.allSettled(
    protocols.map((protocol) => tryOut(process.execPath, { args: [file], cwd: work, protocols: [protocol] })),
  );
  const spoken = protocols.filter((_, at) => starts[at]!.status === 'fulfilled');
  if (spoken.length > 0) return spoken;
  const cause: unknown = (starts.at(-1) as PromiseRejectedResult).reason;
  throw new Error(`the bundled provider does not start: ${messageOf(cause)}`, { cause });
}

function licencesIn(root: string): [name: string, path: string][] {
  return readdirSync(root)
    .filter((name) => /^(licen[cs]e|notice)\b/i.test(name) && statSync(join(root, name)).isFile())
    .sort()
    .map((name) => [name, join(root, name)]);
}

/** With a `blob` the program is an executable, and without one a script. */
async function buildFor(
  platform: string,
  subject: Subject,
  out: string,
  script: string,
  blob?: string,
): Promise<Archive> {
  const program = join(out, platform, `terraform-provider-${subject.name}_v${subject.version}`);
  const others = new Map(licencesIn(subject.root));
  mkdirSync(join(out, platform), { recursive: true });
  if (blob === undefined) replaceFile(program, SCRIPT_HEADER + script, { mode: 0o755 });
  else {
    const node = await nodeFor(platform);
    await replaceFileWith(program, async (draft) => {
      await writeExecutable(draft, platform, node, blob);
      if (platform === PLATFORM) await tryOut(draft, {});
    });
    const licence = licenceOfNode(node);
    if (licence) others.set('LICENSE-NODE', licence);
  }
  print(`Built ${relative('.', program)}`);
  return writeArchive(out, subject, platform, { program, others });
}

export async function build(entry: string, options: BuildOptions): Promise<void> {
  const subject = subjectOf(entry, options);
  const out = resolve(options.out);
  mirroredVersions(out);
  const { script, warnings } = await bundle(subject);
  for (const warning of warnings) warn(warning);
  const work = mkdtempSync(join(tmpdir(), 'skep-build-'));
  try {
    const protocols = await protocolsOf(script, work);
    try {
      mkdirSync(out, { recursive: true });
    } catch (cause) {
      throw new Error(`cannot make ${options.out}: ${causeOf(cause)}`, { cause });
    }
    const blob = options.script ? undefined : await prepareBlob(script, work);
    const archives: Archive[] = [];
    for (const platform of subject.platforms) archives.push(await buildFor(platform, subject, out, script, blob));
    const sums = await writeRegistryFiles(out, subject, archives, protocols);
    writeMirrorFiles(out, subject, archives);
    if (options.sign !== undefined) await signChecksums(sums, options.sign);
    for (const { file, h1 } of archives) print(`Packed ${relative('.', join(out, file))} (${h1})`);
    print(
      options.sign === undefined
        ? `A mirror can serve ${options.out} as it is. A registry also needs a signature: build with --sign KEY.`
        : `Signed ${relative('.', sums)}`,
    );
  } finally {
    rmSync(work, { recursive: true, force: true });
  }
}
