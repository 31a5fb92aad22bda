// What `setup` and `upgrade` share: connections to machines, and the archive that goes to them.
import { mkdtempSync, rmSync, statSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { formatBytes } from '../../api/format.js';
import { releaseOfArchive } from '../../machine/release.js';
import { type Archive, type Survey, survey, upload } from '../../machine/remote.js';
import { checkDestination, Ssh } from '../../machine/ssh.js';
import { print, printable } from '../output/style.js';
import { readValue } from '../read-value.js';
import { pack } from './pack.js';

export interface Remote extends Survey {
  readonly ssh: Ssh;
}

export const printStep = (line: string): void => print(`  ${printable(line)}`);

export class Remotes {
  readonly #connections: Ssh[] = [];
  #folder: string | undefined;
  /** By architecture. */
  readonly #archives = new Map<string, Archive>();

  /** Without an archive, it packs this skep. */
  constructor(private readonly file: string | undefined) {}

  async connect(destination: string): Promise<Remote> {
    checkDestination(destination);
    print(`Connecting to ${destination}`);
    const ssh = new Ssh(destination);
    this.#connections.push(ssh);
    const password = {
      name: `the password for sudo on ${destination}`,
      what: 'a password',
      maxBytes: 1024,
      secret: true,
    };
    await ssh.open(async () => (process.stdin.isTTY ? readValue(password) : undefined));
    return { ...(await survey(ssh)), ssh };
  }

  /** Puts the release on the machine, unless it is there. */
  async deliver({ ssh, architecture, releases }: Remote): Promise<Archive> {
    const archive = this.#archives.get(architecture) ?? (await this.#obtain(architecture));
    this.#archives.set(architecture, archive);
    if (archive.architecture !== architecture) {
      throw new Error(
        `${ssh.destination} is ${architecture}, and this release is for ${archive.architecture}. ` +
          `Leave out --archive, or make one with \`npm run release -- --arch ${architecture}\`.`,
      );
    }
    if (releases.includes(archive.id)) return archive;
    print(`Sending skep ${archive.id} to ${ssh.destination} (${formatBytes(statSync(archive.file).size)})`);
    await upload(ssh, archive);
    return archive;
  }

  close(): void {
    for (const ssh of this.#connections) ssh.close();
    if (this.#folder) rmSync(this.#folder, { recursive: true, force: true });
  }

  async #obtain(architecture: string): Promise<Archive> {
    let { file } = this;
    if (file === undefined) {
      print('Packing this skep');
      this.#folder ??= mkdtempSync(join(tmpdir(), 'skep-'));
      file = await pack({ out: this.#folder, arch: architecture }, printStep);
    }
    return { ...(await releaseOfArchive(file)), file };
  }
}
