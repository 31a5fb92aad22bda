// What a deployer's work may not do without a grant, since it would reach beyond the deployer's apps.
import { parseRange } from '../../../api/ipv4.js';
import type { Rights } from '../../../api/rights.js';
import type { Egress, Spec } from '../../../manifest/manifest.js';
import { cells } from '../../cells/cells.js';
import { settingOf } from '../../settings/settings.js';
import type { State } from '../../state/state.js';
import { seesApp, type Viewer } from '../../viewer.js';

/** A cell opens these only to a rule that lies within them: its own loopback, and a cloud's metadata service. */
const MACHINE_BLOCKS = ['127.0.0.0/8', '169.254.0.0/16'].map((block) => parseRange(block)!);

export const needing = (what: string, grant: string): string => `${what}, which needs credentials made with ${grant}`;

/** A stack of any name may stand for the machine itself, so only one that cells offer as a container counts as one. */
function mayBePlain(state: State, { image, buildOnce, stack = 'host' }: Spec): boolean {
  if (image !== undefined || buildOnce?.dockerfile !== undefined) return false;
  if (stack === 'host') return true;
  const offered = [...cells.all(state).values()].flatMap(({ description }) => description.stacks);
  const named = offered.filter(({ name }) => name === stack);
  return named.length === 0 || named.some(({ host }) => host);
}

function namesMachine({ to }: Egress): boolean {
  const range = parseRange(to);
  return range !== undefined && MACHINE_BLOCKS.some(({ first, last }) => first <= range.first && range.last <= last);
}

/** Cells push each app's builds to REGISTRY/APP, and pull from there with a login of their own. */
function isOthersBuild(state: State, viewer: Viewer, image: string | undefined): boolean {
  const registry = settingOf(state, 'images.registry');
  if (!registry || !image?.toLowerCase().startsWith(`${registry.toLowerCase()}/`)) return false;
  const [, app] = /^([^/:@]+)(?::build-|.*@)/.exec(image.slice(registry.length + 1)) ?? [];
  return app !== undefined && !seesApp(viewer, app);
}

export function tagsLacking({ tags: granted = [] }: Partial<Rights> = {}, tags: readonly string[]): string[] {
  return tags.filter((tag) => !granted.includes(tag));
}

/** Why this caller may not run the work, or anything inside it. Each text follows the work's name. */
export function lacksForWork(state: State, viewer: Viewer | undefined, spec: Spec): string[] {
  if (viewer?.role !== 'deployer') return [];
  const { allow = [] } = viewer.rights ?? {};
  const { tags = [], tolerate = [] } = spec.placement ?? {};
  const lacks = tagsLacking(viewer.rights, [...tags, ...tolerate]).map((tag) =>
    needing(`asks for cells that are reserved for ${tag}`, `--tag ${tag}`),
  );
  if (!allow.includes('host-stack') && mayBePlain(state, spec)) {
    const what = `runs outside a container, on the stack ${spec.stack ?? 'host'}`;
    lacks.push(`${needing(what, '--allow host-stack')}. Or give it an image or a Dockerfile.`);
  }
  const local = [...(spec.egress ?? []), ...(spec.buildOnce?.egress ?? [])].find(namesMachine);
  if (local && !allow.includes('local-egress'))
    lacks.push(needing(`has egress to ${local.to}`, '--allow local-egress'));
  if (isOthersBuild(state, viewer, spec.image)) lacks.push(`names ${spec.image}, which is a build of another app`);
  return lacks;
}
