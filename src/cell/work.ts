// What a definition asks for, in one shape for instances and tasks.
import { constants } from 'node:os';
import { create, decode, type Message, type MessageInit } from '../model/messages.js';
import { ImageLayer_DigestAlgorithm, ImageLayer_Type } from '../model/schemas.js';
import { usersIn } from './action-tree.js';
import type { RunOrder } from './reconciler.js';
import { Refusal } from './runtime/runtime.js';

const DEFAULT_STOP_TIMEOUT_MS = 10_000;

export interface Work {
  definition: Message<'DesiredLRP'> | Message<'TaskDefinition'>;
  /** The definition again, if it is an instance's. */
  lrp?: Message<'DesiredLRP'>;
  resultFile: string;
  policy: Message<'Policy'>;
  /** It came through the BBS API, where only admins write, and is no app's. */
  isRaw: boolean;
  source: string;
  ports: number[];
  /** That of `action` first. */
  users: string[];
  /** Shared image layers, then the declared ones. */
  dependencies: Message<'CachedDependency'>[];
  /** Downloads the exclusive image layers. */
  layers?: Message<'Action'>;
  stop: { signal: NodeJS.Signals; timeoutMs: number };
  diskBytes: number | undefined;
}

export function readWork({ subject, definition: encoded }: RunOrder): Work {
  const bytes = Buffer.from(encoded, 'base64');
  const definition = subject.kind === 'instance' ? decode('DesiredLRP', bytes) : decode('TaskDefinition', bytes);
  const lrp = 'processGuid' in definition ? definition : undefined;
  const policy = definition.policy ?? create('Policy');
  const layersOf = (type: ImageLayer_Type): Message<'ImageLayer'>[] =>
    definition.imageLayers.filter(({ layerType }) => layerType === type);
  const downloads = [
    ...rootFsLayerOf(definition.rootFs, usersIn(definition.action)[0] ?? ''),
    ...layersOf(ImageLayer_Type.EXCLUSIVE).map((layer) => ({
      downloadAction: { ...sourceOf(layer), artifact: layer.name, user: definition.legacyDownloadUser },
    })),
  ];
  const layers = downloads.length > 0 ? create('Action', { parallelAction: { actions: downloads } }) : undefined;
  const shared = layersOf(ImageLayer_Type.SHARED).map((layer) =>
    create('CachedDependency', { ...sourceOf(layer), name: layer.name }),
  );
  const sidecars = lrp?.sidecars.map(({ action }) => action) ?? [];
  return {
    definition,
    lrp,
    resultFile: 'resultFile' in definition ? definition.resultFile : '',
    policy,
    isRaw: !policy.owner,
    source: definition.logSource || 'LOG',
    ports: [...new Set(lrp?.ports)],
    users: [...new Set([definition.action, lrp?.setup, lrp?.monitor, ...sidecars, layers].flatMap(usersIn))],
    dependencies: [...shared, ...definition.cachedDependencies],
    layers,
    stop: { signal: signalNamed(policy.stopSignal), timeoutMs: policy.stopTimeoutMs ?? DEFAULT_STOP_TIMEOUT_MS },
    diskBytes: definition.diskMb > 0 ? definition.diskMb * 2 ** 20 : undefined,
  };
}

function sourceOf({ url, destinationPath, digestAlgorithm, digestValue }: Message<'ImageLayer'>): {
  from: string;
  to: string;
  cacheKey: string;
  checksumAlgorithm?: string;
  checksumValue?: string;
} {
  const place = { from: url, to: destinationPath };
  if (!digestAlgorithm || !digestValue) return { ...place, cacheKey: url };
  const algorithm = ImageLayer_DigestAlgorithm[digestAlgorithm].toLowerCase();
  return {
    ...place,
    cacheKey: `${algorithm}:${digestValue}`,
    checksumAlgorithm: algorithm,
    checksumValue: digestValue,
  };
}

/** The layer of a `preloaded+layer` root file system is a download, which belongs to the user of the action. */
function rootFsLayerOf(rootFs: string, user: string): MessageInit<'Action'>[] {
  if (!rootFs.startsWith('preloaded+layer:')) return [];
  const query = new URLSearchParams(rootFs.replace(/^[^?]*/, ''));
  const [from, to, digest] = ['layer', 'layer_path', 'layer_digest'].map((name) => query.get(name));
  if (!from || !to || !digest) throw new Refusal('preloaded+layer needs layer, layer_path and layer_digest');
  const checksum = { checksumAlgorithm: 'sha256', checksumValue: digest };
  return [{ downloadAction: { from, to, cacheKey: `sha256:${digest}`, user, ...checksum } }];
}

function signalNamed(text: string): NodeJS.Signals {
  const name = `SIG${text.toUpperCase().replace(/^SIG/, '') || 'TERM'}`;
  if (!(name in constants.signals)) throw new Refusal(`the stop signal ${text} does not exist`);
  return name as NodeJS.Signals;
}

export function bindingFiles({ definition }: Work): readonly { path: string; content: string }[] {
  const outside = definition.volumeMountedFiles.find(({ path }) => path.split('/').includes('..'));
  if (outside) throw new Refusal(`the volume-mounted file ${outside.path} leaves its folder`);
  return definition.volumeMountedFiles;
}
