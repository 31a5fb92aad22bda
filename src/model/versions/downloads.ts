// Older cells know fewer ways to fetch files: image layers become cached dependencies, and those become actions.
import { download, serial, unwrapAction, wrapAction } from '../actions.js';
import { create } from '../messages.js';
import {
  type Action,
  type CachedDependency,
  type DesiredLRP,
  type ImageLayer,
  ImageLayer_DigestAlgorithm,
  ImageLayer_Type,
  type TaskDefinition,
} from '../schemas.js';

/** An LRP downloads in its `setup`, a task ahead of its `action`. */
type Slot<Work> = Work extends DesiredLRP ? 'setup' : 'action';
type Work = DesiredLRP | TaskDefinition;

function after(downloads: Action, action: Action): Action {
  const inner = unwrapAction(action);
  // Diego leaves a null in place of an action of no kind. Neither is valid.
  return serial(downloads, inner ? wrapAction(inner) : (null as unknown as Action));
}

function algorithmOf({ digestAlgorithm }: ImageLayer): string {
  return digestAlgorithm ? String(ImageLayer_DigestAlgorithm[digestAlgorithm] ?? digestAlgorithm).toLowerCase() : '';
}

function sourceOf(layer: ImageLayer): Omit<CachedDependency, '$typeName' | '$unknown' | 'name' | 'logSource'> {
  const checksumAlgorithm = algorithmOf(layer);
  return {
    from: layer.url,
    to: layer.destinationPath,
    cacheKey: layer.digestValue ? `${checksumAlgorithm}:${layer.digestValue}` : layer.url,
    checksumAlgorithm,
    checksumValue: layer.digestValue,
  };
}

export function withoutImageLayers<W extends Work>(work: W, slot: Slot<W>): W {
  if (work.imageLayers.length === 0) return work;
  const ofType = (type: ImageLayer_Type): ImageLayer[] => work.imageLayers.filter((layer) => layer.layerType === type);
  const shared = ofType(ImageLayer_Type.SHARED).map((layer) =>
    create('CachedDependency', { ...sourceOf(layer), name: layer.name }),
  );
  const actions = ofType(ImageLayer_Type.EXCLUSIVE).map((layer) =>
    download({ ...sourceOf(layer), artifact: layer.name, user: work.legacyDownloadUser }),
  );
  const converted = { ...work, imageLayers: [], cachedDependencies: [...shared, ...work.cachedDependencies] };
  if (actions.length === 0) return converted;
  const own = (work as DesiredLRP)[slot];
  return { ...converted, [slot]: own ? after(inParallel(actions), own) : inParallel(actions) };
}

export function withoutCachedDependencies<W extends Work>(work: W, slot: Slot<W>): W {
  if (work.cachedDependencies.length === 0) return work;
  const downloads = inParallel(
    work.cachedDependencies.map(({ name, from, to, cacheKey, logSource }) =>
      download({ artifact: name, from, to, cacheKey, logSource, user: work.legacyDownloadUser }),
    ),
  );
  const own = (work as DesiredLRP)[slot];
  return { ...work, cachedDependencies: [], [slot]: own ? after(downloads, own) : serial(downloads) };
}

/** Takes a list, which may be longer than a call's arguments can be. */
function inParallel(actions: Action[]): Action {
  return create('Action', { parallelAction: { actions } });
}
