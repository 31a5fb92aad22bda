// What is to be built, from the flags and the provider's package.json.
import { existsSync, realpathSync, statSync } from 'node:fs';
import { dirname, join } from 'node:path';
import * as z from 'zod';
import { fullSource } from '../../../manifest/provider-source.js';
import { messageOf } from '../../../platform/errors.js';
import { readTextFile } from '../../../platform/files.js';
import { PLATFORM } from '../../../plugin/host/discovery.js';
import { UsageError } from '../../usage-error.js';

export interface BuildOptions {
  name?: string;
  version?: string;
  platform?: string[];
  out: string;
  sign?: string;
  script?: boolean;
}

export interface Subject {
  readonly entry: string;
  /** The folder of its package.json, or else its own. */
  readonly root: string;
  readonly name: string;
  readonly version: string;
  readonly platforms: readonly string[];
}

const PREFIX = /^(@[^/]+\/)?terraform-provider-/;
const VERSION = /^(0|[1-9]\d*)(\.(0|[1-9]\d*)){2}(-[0-9A-Za-z.-]+)?$/;
const PLATFORMS = ['linux_amd64', 'linux_arm64', 'darwin_amd64', 'darwin_arm64'];

const packageJson = z.object({ name: z.string().optional(), version: z.string().optional() });

function packageAbove(folder: string): (z.infer<typeof packageJson> & { root: string }) | undefined {
  const file = join(folder, 'package.json');
  if (!existsSync(file)) return folder === dirname(folder) ? undefined : packageAbove(dirname(folder));
  try {
    return { ...packageJson.safeParse(JSON.parse(readTextFile(file))).data, root: folder };
  } catch (cause) {
    throw new Error(`cannot read ${file}: ${messageOf(cause)}`, { cause });
  }
}

function platformsIn({ platform = [PLATFORM], script }: BuildOptions): string[] {
  const platforms = [...new Set(platform.flatMap((list) => list.split(',')).map((one) => one.trim()))];
  const unknown = platforms.find((one) => !PLATFORMS.includes(one));
  if (unknown !== undefined) throw new UsageError(`--platform: "${unknown}" is not one of ${PLATFORMS.join(', ')}`);
  if (!script && process.platform !== 'darwin' && platforms.some((one) => one.startsWith('darwin')))
    throw new UsageError("--platform: macOS runs only what Apple's codesign has signed, so build for darwin on a Mac");
  return platforms;
}

export function subjectOf(given: string, options: BuildOptions): Subject {
  const found = statSync(given, { throwIfNoEntry: false });
  if (!found) throw new UsageError(`there is no file ${given}`);
  if (!found.isFile()) throw new UsageError(`${given} is a folder: name the file that calls serve`);
  const entry = realpathSync(given);
  const own = packageAbove(dirname(entry));
  const name = (options.name ?? (PREFIX.test(own?.name ?? '') ? own!.name : undefined))?.replace(PREFIX, '');
  if (name === undefined) throw new UsageError('give --name, or name the package terraform-provider-NAME');
  if (!fullSource(name)?.endsWith(`/${name}`) || name.includes('/'))
    throw new UsageError(`"${name}" is not a provider's name, which has only a-z, 0-9 and inner hyphens`);
  // Releases are tagged with a "v".
  const version = (options.version ?? own?.version)?.replace(/^v/, '');
  if (version === undefined) throw new UsageError('give --version, or put a version in package.json');
  if (!VERSION.test(version)) throw new UsageError(`"${version}" is not a version such as 1.2.0 or 1.2.0-rc1`);
  return { entry, root: own?.root ?? dirname(entry), name, version, platforms: platformsIn(options) };
}
