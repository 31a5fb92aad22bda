// A Compose project as a manifest. Every command that takes a Compose file, and `skep init`, comes through here.
import { Document, isScalar, visit } from 'yaml';
import { type Fault, keyOf, type Path } from '../manifest/faults.js';
import type { ClusterFacts } from './binds.js';
import { translateImage } from './build.js';
import type { Disk } from './disk.js';
import { type Context, Draft, type Fields, nameFor } from './draft.js';
import { translateEnvironment } from './environment.js';
import { applyExtension, JOB_KEYS } from './extension.js';
import { type Finding, Findings } from './findings.js';
import { translateHealth } from './health.js';
import { checkService, checkTopLevel } from './keys.js';
import { COMPLETED, dependenciesOf, type Dependency, translateNetwork } from './network.js';
import { entriesOf, nodeAt, type Origin, refuse, textsIn } from './nodes.js';
import { portsOf, translatePorts } from './ports.js';
import { translateCommand, translateLifetime, translateSettings } from './process.js';
import { loadProject, type ProjectRequest } from './project.js';
import { referToSecrets, reportUnused } from './secret-variables.js';
import { type Secrets, translateConfigs, translateSecrets } from './secrets.js';
import { translateStorage, translateTmpfs } from './storage.js';

export interface Translation {
  readonly app: string;
  /** Where the manifest's relative paths start. */
  readonly folder: string;
  /** The Compose files, the main one first. */
  readonly files: readonly string[];
  readonly manifest: Fields;
  /** The secrets that come from variables, by name. The manifest names those that come from files. */
  readonly secrets: ReadonlyMap<string, { variable: string; value: string }>;
  readonly dataFolders: readonly string[];
  /** The services whose translation may change with `ClusterFacts` of them. */
  readonly mayHoldData: readonly string[];
  /** Gives a fault of the manifest the line of the Compose file that it comes from. */
  traced(fault: Fault): Finding;
}

function draftsOf(dependencies: readonly Dependency[], { project, findings }: Context): Draft[] {
  const drafts = new Map<string, Draft>();
  for (const [written, service] of project.services) {
    findings.attempt(() => {
      const name = nameFor(written);
      if (drafts.has(name))
        refuse(service, `skep would call both this service and ${drafts.get(name)!.written} "${name}". Rename one`);
      const isAwaited = dependencies.some((one) => one.service === written && one.condition === COMPLETED);
      const isJob = isAwaited || JOB_KEYS.some((key) => nodeAt(service, 'x-skep', key));
      if (isAwaited)
        findings.choices.push(`${name}: is a job that runs in each deploy, since others wait for it to complete`);
      drafts.set(name, new Draft(written, name, service, isJob));
    });
  }
  return [...drafts.values()];
}

function translateServices(
  known: ReadonlyMap<string, ClusterFacts>,
  secrets: Secrets,
  context: Context,
): { drafts: Draft[] } & ReturnType<typeof translateStorage> {
  const { project, findings } = context;
  const needs = new Map(
    [...project.services].map(([name, service]) => [
      name,
      findings.attempt(() => dependenciesOf(service, context)) ?? [],
    ]),
  );
  const dependencies = [...needs.values()].flat();
  const drafts = draftsOf(dependencies, context);
  const each = (...steps: ((draft: Draft, context: Context, secrets: Secrets) => void)[]): void => {
    for (const draft of drafts) for (const step of steps) findings.attempt(() => step(draft, context, secrets));
  };
  each(
    ({ service }) => checkService(service, findings),
    translateImage,
    translateCommand,
    translateLifetime,
    translateSettings,
  );
  each(translateEnvironment, translateSecrets, translateConfigs, translateTmpfs);
  const storage = translateStorage(drafts, known, context);
  const published = new Map<number, Draft>();
  const dependentsOf = ({ written }: Draft): Dependency[] => dependencies.filter(({ service }) => service === written);
  each(
    (draft) => translatePorts(draft, portsOf(draft, context), context, published),
    (draft) => {
      const conditions = dependentsOf(draft).map(({ condition }) => condition);
      translateHealth(
        draft,
        portsOf(draft, context),
        conditions.find((one) => one === 'service_healthy') ?? conditions[0],
        context,
      );
    },
    (draft) => translateNetwork(draft, dependentsOf(draft), context),
    (draft) => {
      for (const { service, node } of needs.get(draft.written)!) draft.add('after', nameFor(service), node);
      // Compose starts every service, and skep a job only if some service comes after it.
      if (draft.isJob && !draft.at('x-skep', 'schedule') && dependentsOf(draft).length > 0)
        draft.set('on_deploy', true, undefined);
    },
    (draft) => applyExtension(draft.at('x-skep'), draft.fields, draft.origins),
  );
  return { drafts, ...storage };
}

function translate(
  request: ProjectRequest,
  disk: Disk,
  known: ReadonlyMap<string, ClusterFacts>,
  findings: Findings,
): Translation | undefined {
  const project = loadProject(request, disk, findings);
  const { root, folder, files } = project;
  // The translation would only report the same faults again.
  if (findings.faults.length > 0) return undefined;
  checkTopLevel(root, findings);
  const inactive = [...entriesOf(nodeAt(root, 'services'))].filter(([name]) => !project.services.has(name));
  for (const [name, service] of inactive)
    findings.choices.push(`${name}: is left out, since it needs --profile ${textsIn(nodeAt(service, 'profiles'))[0]}`);
  if (project.services.size === 0 && findings.faults.length === 0) {
    refuse(
      root,
      inactive.length > 0 ? 'every service has "profiles". Choose one with --profile' : 'the file has no "services"',
    );
  }
  const secrets: Secrets = new Map();
  const { drafts, dataFolders, mayHoldData } = translateServices(known, secrets, { project, disk, findings });

  const manifest: Fields = { app: request.app ?? nameFor(project.name) };
  const origins: [Path, Origin][] = [[['app'], (nodeAt(root, 'name') ?? root).at]];
  const enter = (group: string, name: string, fields: Fields, at: Origin): void => {
    ((manifest[group] ??= {}) as Fields)[name] = fields;
    origins.push([[group, name], at]);
  };
  for (const [name, secret] of secrets)
    if ('file' in secret) enter('secrets', name, { file: secret.file }, secret.from.at);
  for (const { name, fields, service, isJob, origins: own } of drafts.toSorted(
    (a, b) => Number(a.isJob) - Number(b.isJob),
  )) {
    const group = isJob ? 'jobs' : 'services';
    enter(group, name, fields, service.at);
    for (const [path, at] of own) origins.push([[group, name, ...path], at]);
  }
  applyExtension(nodeAt(root, 'x-skep'), manifest, origins);
  referToSecrets(manifest, project);
  // A service that has a fault, or that is left out, has not looked up all its variables.
  if (findings.faults.length === 0) reportUnused(project.unusedSecretVariables, inactive.length === 0, findings);
  if (request.app) manifest.app = request.app;

  const byKey = new Map(origins.map(([path, at]) => [keyOf(path), at]));
  return {
    ...{ app: String(manifest.app as string | number), folder, files, manifest, dataFolders },
    secrets: new Map([...secrets].flatMap(([name, secret]) => ('variable' in secret ? [[name, secret]] : []))),
    mayHoldData: [...mayHoldData].map(({ name }) => name),
    traced({ key, cause }) {
      const ends = [key.length, ...[...key.matchAll(/[.[]/g)].map(({ index }) => index).reverse()];
      return { at: ends.map((end) => byKey.get(key.slice(0, end))).find(Boolean) ?? root.at, cause };
    },
  };
}

/** There is no translation if there are faults. */
export function translateProject(
  request: ProjectRequest,
  disk: Disk,
  known: ReadonlyMap<string, ClusterFacts> = new Map(),
): { translation?: Translation; findings: Findings } {
  const findings = new Findings();
  const translation = findings.attempt(() => translate(request, disk, known, findings));
  return { translation: findings.faults.length === 0 ? translation : undefined, findings };
}

/** Short lists and routes stand on one line, as people write them. */
export function manifestText(manifest: Fields): string {
  const document = new Document(manifest, { aliasDuplicateObjects: false });
  visit(document, {
    Seq(_, list) {
      list.flow =
        list.items.every((item) => isScalar(item) && !String(item.value).includes('\n')) && String(list).length < 100;
    },
    Map(key, map) {
      map.flow = typeof key === 'number';
    },
  });
  // Under `vars` and `env`, the word null would be a value.
  return document.toString({ nullStr: '', lineWidth: 0, flowCollectionPadding: false, singleQuote: true });
}
