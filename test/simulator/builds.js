// Pretended sources and build results. A digest begins with the number of the source that it was built from.
import { artifacts } from '../../src/core/apps/artifacts.js';
import { applyManifest } from '../../src/core/apps/deploy/apply.js';
import { accept } from '../../src/core/decision.js';
import { withArtifacts } from '../../src/manifest/manifest.js';
import { envOf } from '../support/world.js';

const FAILING_SOURCE = 0;
const ASK_AGAIN_MS = 1000;

const hashOf = (source) => String(source).padStart(64, '0');
const digestOf = (source, number) => `sha256:${source}${String(number).padStart(63, '0')}`;

/** The keys that make a service or a job a built one. */
export function builtFrom(source) {
  return source === undefined ? {} : { source: '.', build: { dockerfile: 'Dockerfile' }, env: { SOURCE: `${source}` } };
}

export function applyWithSource({ server }, written, source) {
  if (source === undefined) return server.execute((state, context) => applyManifest(state, written, context));
  const hash = hashOf(source);
  void server.execute((state) => accept([artifacts.put(state, hash, { blob: hash, bytes: 1 })]));
  const manifest = withArtifacts(written, new Map([['.', hash]]));
  return server.execute((state, context) => applyManifest(state, manifest, context));
}

/** The server's files, as one of its processes sees them. A file's content is its digest. */
export class BlobFolder {
  constructor(files, process) {
    Object.assign(this, { files, process });
  }

  has(digest) {
    return this.files.has(digest);
  }

  async put(chunks, digest) {
    let content = '';
    for await (const chunk of chunks) content += chunk;
    if (content !== digest) throw new Error(`${digest} arrived as ${content}`);
    await new Promise((resolve) => this.process.after(20, resolve));
    this.files.add(digest);
    return { digest };
  }

  async keepOnly(digests) {
    for (const digest of this.files) if (!digests.includes(digest)) this.files.delete(digest);
  }
}

/** The results in one cell's data folder. */
export class CellBuilds {
  #files = new Set();

  constructor(machine) {
    Object.assign(this, { machine, simulation: machine.simulation });
  }

  /** The outcome of a build's task. Each has a digest of its own, and shares a layer with others of its source. */
  make({ policy }) {
    const source = Number(policy.dockerfile.source.at(-1));
    if (source === FAILING_SOURCE) return { failed: true, reason: 'BUILD: Exited with status 1', exitCode: 1 };
    const digest = digestOf(source, 1 + this.simulation.chance.upTo(1e9));
    const blobs = [digestOf(source, 0), digest];
    for (const blob of blobs) this.#files.add(blob);
    return { exitCode: 0, result: JSON.stringify({ digest, blobs, bytes: 2 }) };
  }

  serve({ digest }, stream) {
    this.machine.process.after(this.simulation.chance.upTo(700), () => {
      if (this.#files.has(digest)) stream.resume().end(digest);
      else stream.destroy(new Error('this cell has no such file'));
    });
  }

  checkOrder(work) {
    const { SOURCE } = envOf(work);
    if (SOURCE === undefined || work.policy.build) return;
    const { app, name } = work.policy.owner;
    this.simulation.checks.count('built work ordered');
    if (!work.policy.built?.digest.startsWith(`sha256:${SOURCE}`))
      this.simulation.checks.fail(`${app}/${name} is to run without a stored build of its source`);
  }

  /** Calls back once the result that the workload runs is here, if it runs one. */
  obtain(workload, obtained) {
    const { built } = workload.work.policy ?? {};
    if (!built || this.#files.has(built.digest)) return obtained();
    const { machine } = this;
    const { server, checks } = this.simulation;
    let [asked, answer] = [];
    const ask = () => {
      if (answer?.state === 'failed') return workload.end({ failed: true, reason: answer.reason });
      if (answer?.state === 'ready') {
        checks.count('result fetched');
        for (const blob of answer.result.blobs) this.#files.add(blob);
        return obtained();
      }
      // A server that is killed never answers.
      if (!asked?.alive && machine.process.alive && !machine.isCut && server.isServing) {
        asked = server.process;
        void this.#locate(built.build).then((location) => ([asked, answer] = [undefined, location]));
      }
      workload.later(ASK_AGAIN_MS, ask);
    };
    ask();
  }

  async #locate(build) {
    const { server, checks } = this.simulation;
    const location = await server.builds.locate(build).catch((error) => checks.threw(error));
    // The download that follows fails if a file is missing.
    return location?.result?.blobs.some((blob) => !server.files.has(blob)) ? undefined : location;
  }
}
