// The image that a cell is told to run. Both changes are in the rootfs, so the first release's cells follow them too.
import { mirrored, rootFsOf } from '../../../manifest/isolation.js';
import type { Policy } from '../../../model/schemas.js';
import { settingOf } from '../../settings/settings.js';
import type { State } from '../../state/state.js';
import { pinIn, pinsOf } from './pins.js';

export function throughMirror(state: State, rootFs: string): string {
  return mirrored(rootFs, settingOf(state, 'images.mirror'));
}

export function withImage<Definition extends { rootFs: string; policy?: Policy }>(
  state: State,
  definition: Definition,
): Definition {
  const { rootFs, policy: { owner } = {} } = definition;
  const pin = owner && pinIn(pinsOf(state, owner.app, owner.revision), owner.name);
  const pinned = pin?.found && rootFsOf(pin.image) === rootFs ? rootFs.replace(/#.*/, `#${pin.found.digest}`) : rootFs;
  return { ...definition, rootFs: throughMirror(state, pinned) };
}
