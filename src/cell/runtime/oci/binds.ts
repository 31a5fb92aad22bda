// What appears in a container besides its root file system.
import { chmodSync, chownSync, mkdirSync, writeFileSync } from 'node:fs';
import { join, posix } from 'node:path';
import { runScript } from '../../programs.js';
import { IDENTITY_FOLDER, Refusal, type SandboxSpec } from '../runtime.js';
import { prepareCopy } from './copies.js';
import type { Rooted } from './rooted.js';
import { type Bind, BUSYBOX } from './runc-config.js';
import { type ContainerUser, resolveFor } from './users.js';
import { copyFromImage } from './volume-filling.js';

export interface BindSources {
  /** The sandbox's own. */
  folder: string;
  busybox: string;
  trustedCerts: string | undefined;
  /** From a name in /etc to its content. */
  etc: Record<string, string>;
  /** Not asked for unless needed: a setup may still add that user. */
  owner(): ContainerUser;
  /** Absent for a stack. */
  withImage?: (use: (view: Rooted) => Promise<void>) => Promise<void>;
}

export async function prepareBinds(spec: SandboxSpec, sources: BindSources): Promise<Bind[]> {
  const { folder, trustedCerts } = sources;
  const { volumeMountedFiles, trustedSystemCertificatesPath, policy } = spec.definition;
  const place = (path: string): string => {
    const to = path.startsWith('/') ? posix.resolve(path) : resolveFor(sources.owner(), path);
    if (/^\/((dev|proc|sys)(\/|$)|$)/.test(to)) throw new Refusal(`nothing can be mounted at ${to}`);
    return to;
  };
  const binds: Bind[] = [{ from: sources.busybox, to: BUSYBOX }, ...(spec.builder?.binds ?? [])];

  for (const [name, content] of Object.entries(sources.etc)) {
    const [from, to] = [join(folder, name), `/etc/${name}`];
    const given = policy?.files.findLast(({ path }) => path === to);
    // The cell adds names to the hosts file, so that one is mounted even if it is the work's own.
    if (given && name !== 'hosts') continue;
    writeFileSync(from, given?.content ?? content);
    chmodSync(from, 0o644);
    if (given) chownSync(from, sources.owner().onMachine.uid, sources.owner().onMachine.gid);
    binds.push({ from, to, writable: given && true });
  }
  if (volumeMountedFiles.length > 0) {
    mkdirSync(join(folder, 'bindings'), 0o755);
    binds.push({ from: join(folder, 'bindings'), to: '/etc/cf-service-bindings' });
  }
  if (spec.hasIdentity) {
    mkdirSync(join(folder, 'identity'));
    chmodSync(join(folder, 'identity'), 0o755);
    binds.push({ from: join(folder, 'identity'), to: IDENTITY_FOLDER });
  }
  if (trustedCerts && trustedSystemCertificatesPath) {
    binds.push({ from: trustedCerts, to: place(trustedSystemCertificatesPath) });
  }
  for (const [index, { folder: cached, to }] of spec.mounts.entries()) {
    const from = join(folder, `dependency-${index}`);
    const copy = policy?.copies.find(({ path }) => path === to);
    if (copy) {
      const [owner, { withImage }] = [sources.owner(), sources];
      // What it wrote there would not count towards a disk limit.
      const writable = spec.definition.diskMb === 0;
      const mounted = await prepareCopy({ cached, from, to: place(to), keep: copy.keep }, owner, withImage);
      binds.push(...mounted.map((bind) => ({ ...bind, writable })));
      continue;
    }
    // Hard links take no room, and keep the files whatever a later run of the cell drops from its cache.
    await runScript('cp -al -- "$1" "$2" 2>/dev/null || cp -aT -- "$1" "$2"', [cached, from]);
    binds.push({ from, to: place(to) });
  }
  for (const [path, sizeMb] of Object.entries(policy?.tmpfsMb ?? {})) binds.push({ to: place(path), sizeMb });
  for (const volume of spec.volumes) {
    const [to, owner, { withImage }] = [place(volume.to), sources.owner(), sources];
    binds.push({ from: volume.folder, to, writable: true });
    await volume.giveTo(owner.onMachine, 'by mount');
    if (withImage) await volume.fillIfNew((draft) => withImage((view) => copyFromImage(view, to, draft, owner)));
  }
  return binds;
}
