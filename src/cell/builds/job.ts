// What buildah finds in its container: a root without programs, the job, the source, and the app's own cache.
import { chownSync, existsSync, linkSync, mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { DOCKERFILE_BUILD } from '../../model/conventions.js';
import type { Message } from '../../model/messages.js';
import type { BlobFolder } from '../../platform/blob-folder.js';
import { quote } from '../../platform/shell-quote.js';
import { STEP_CAPABILITIES } from '../runtime/oci/confinement.js';
import { ID_RANGE } from '../runtime/oci/options.js';
import { BUSYBOX } from '../runtime/oci/runc-config.js';
import { Refusal } from '../runtime/runtime.js';
import type { Bind, Needs } from './dockerfile.js';
import { readImage, type StoredLayer } from './image-files.js';

export const INSIDE = { job: dirname(DOCKERFILE_BUILD), source: '/skep/source', cache: '/skep/cache' };
/** An OCI layout, and the image's configuration in Docker's format, which alone has room for a HEALTHCHECK. */
export const OUTPUT = {
  blobs: `${INSIDE.cache}/out/blobs/sha256`,
  index: `${INSIDE.cache}/out/index.json`,
  config: `${INSIDE.cache}/out/config.json`,
};

const hexOf = (digest: string): string => digest.slice('sha256:'.length);

const ROOT_FILES = { 'etc/passwd': 'root:x:0:0::/root:/bin/sh\n', 'etc/group': 'root:x:0:\n' };

const SETTINGS = {
  'policy.json': JSON.stringify({ default: [{ type: 'insecureAcceptAnything' }] }),
  'registries.conf': '',
  'storage.conf': `[storage]\ndriver = "overlay"\ngraphroot = "${INSIDE.cache}/storage"\nrunroot = "/run/storage"\n`,
  // Debian 12's buildah would give its steps capabilities that its container lacks, and so run none.
  // buildah wants to find a network helper, although it calls none when steps share its network.
  'containers.conf': `[containers]\ndefault_ulimits = []\ndefault_capabilities = ${JSON.stringify(STEP_CAPABILITIES)}\n[engine]\nhelper_binaries_dir = ["${INSIDE.job}"]\n[network]\nnetwork_backend = "netavark"\n`,
  netavark: '',
};

export interface Job {
  buildah: string;
  build: Message<'DockerfileBuild'>;
  needs: Needs;
  keys: ReadonlyMap<Bind, string>;
  /** What the build does not see of the source, as the text of a `.dockerignore`. */
  ignored: string;
  /** The service or job that it is for. */
  name: string;
  /** The digest of a manifest, by the name that the Dockerfile has for it. */
  bases: ReadonlyMap<string, string>;
  /** Layers that the cell has as files, and that buildah therefore need not write out. */
  known: readonly StoredLayer[];
}

export function makeRoot(folder: string): string {
  for (const name of ['etc', 'root', 'run', 'tmp', 'var/tmp']) mkdirSync(join(folder, name), { recursive: true });
  for (const [path, content] of Object.entries(ROOT_FILES)) {
    if (!existsSync(join(folder, path))) writeFileSync(join(folder, path), content);
  }
  return folder;
}

export function makeCache(folder: string): string {
  mkdirSync(folder, { recursive: true });
  chownSync(folder, ID_RANGE.first, ID_RANGE.first);
  return folder;
}

function flagsOf({ build }: Job): string[] {
  return [
    ...['--layers', '--format=docker', '--pull-never', '--isolation=chroot', '--network=host'],
    `--file=${INSIDE.job}/Dockerfile`,
    `--ignorefile=${INSIDE.job}/ignored`,
    ...(build.target ? [`--target=${build.target}`] : []),
    ...Object.entries(build.args).map(([name, value]) => `--build-arg=${name}=${value}`),
    ...Object.keys(build.secrets).map((id) => `--secret=id=${id},src=${INSIDE.job}/secrets/${id}`),
  ];
}

/** Each service's last build is remembered by the images that it used, and every other image is deleted. */
function scriptOf(job: Job, imageIds: readonly string[]): string {
  const imports = imageIds.map(
    (id) =>
      `[ -d storage/overlay-images/${id} ] || buildah pull --quiet $trust dir:${INSIDE.job}/bases/${id} >/dev/null`,
  );
  // buildah opens a file that it mounts for writing, which the cell's own copy of the source does not allow.
  const copies = job.needs.binds.some(({ path }) => path !== undefined);
  // The output has the Dockerfile's own names for the images, and none of buildah's ids.
  const renames = [...job.bases.keys()].map((name, at) => `gsub("${imageIds[at]}", "${name}");`);
  const relay = `{ print >"/run/log" } /^--> [0-9a-f]+$/ || (/^[0-9a-f]+$/ && length($0) == 64) { next }
    /STEP/ { ${renames.join(' ')} } { sub(/^--> Using cache .*/, "(cached)"); print; fflush() }`;
  return `#!${BUSYBOX} sh
set -eu -o pipefail; cd ${INSIDE.cache}
export TMPDIR=${INSIDE.cache}/tmp BUILDAH_ISOLATION=chroot CONTAINERS_CONF=${INSIDE.job}/containers.conf
export CONTAINERS_STORAGE_CONF=${INSIDE.job}/storage.conf CONTAINERS_REGISTRIES_CONF=${INSIDE.job}/registries.conf
b=${BUSYBOX} trust=--signature-policy=${INSIDE.job}/policy.json used=used/${quote(job.name)}
buildah() { ${quote(job.buildah)} "$@"; }
$b rm -rf out source tmp/buildah[0-9]*; $b mkdir -p tmp used ${OUTPUT.blobs}
${copies ? `$b cp -R ${INSIDE.source} source` : ''}
if $b grep -qs '"id"' storage/overlay-containers/*containers.json; then buildah rm --all >/dev/null; fi
${imports.join('\n')}
limits="--ulimit=nofile=$(ulimit -Hn):$(ulimit -Hn) --ulimit=nproc=$(ulimit -Hu | $b sed s/unlimited/-1/):$(ulimit -Hu | $b sed s/unlimited/-1/)"
buildah build $trust $limits ${flagsOf(job).map(quote).join(' ')} ${copies ? `${INSIDE.cache}/source` : INSIDE.source} | $b awk ${quote(relay)}
id=$($b tail -n 1 /run/log)
{ $b sed -n 's/^--> \\(Using cache \\)\\{0,1\\}\\([0-9a-f]\\{11,\\}\\)$/\\2/p' /run/log; printf '%s\\n' $id ${imageIds.join(' ')}; } >$used
(cd ${OUTPUT.blobs}; for layer in ${job.known.map(({ diffId }) => hexOf(diffId)).join(' ')}; do : >$layer; done)
buildah inspect --type=image --format='{{printf "%s" .Config}}' $id >${OUTPUT.config} & inspection=$!
buildah push --quiet $trust --compression-format=gzip --compression-level=1 $id oci:${INSIDE.cache}/out
wait $inspection
$b rm -rf source
$b cat used/* >/run/used
stale=$($b ls -t storage/overlay-images | $b grep -x '[0-9a-f]\\{64\\}' | $b grep -vF -f /run/used || :)
[ -z "$stale" ] || buildah rmi $stale >/dev/null 2>&1 || :
`;
}

export function writeJob(folder: string, job: Job, blobs: BlobFolder): void {
  const names = [...Object.keys(job.build.secrets), job.name];
  if (!names.every((name) => /^\w[\w.-]*$/.test(name))) throw new Refusal('a name in the build cannot name a file');
  for (const name of ['bases', 'secrets']) mkdirSync(join(folder, name), { recursive: true });
  const imageIds = [...job.bases.values()].map((manifest) => {
    const { config, layers } = readImage(blobs, manifest);
    const base = join(folder, 'bases', hexOf(config.digest));
    if (existsSync(base)) return hexOf(config.digest);
    mkdirSync(base);
    const files = new Set([manifest, config.digest, ...layers.map(({ digest }) => digest)]);
    for (const digest of files) linkSync(blobs.pathOf(digest), join(base, hexOf(digest)));
    symlinkSync(hexOf(manifest), join(base, 'manifest.json'));
    return hexOf(config.digest);
  });
  const secrets = Object.entries(job.build.secrets).map(([id, text]): [string, string] => [`secrets/${id}`, text]);
  const script: [string, string] = [basename(DOCKERFILE_BUILD), scriptOf(job, imageIds)];
  const text = job.needs.rewritten((image) => imageIds[[...job.bases.keys()].indexOf(image)]!, job.keys);
  // The folder above keeps the machine's other users out.
  for (const [path, content] of [
    ...Object.entries({ ...SETTINGS, Dockerfile: text, ignored: job.ignored }),
    ...secrets,
    script,
  ]) {
    writeFileSync(join(folder, path), content, { mode: 0o755 });
  }
}
