import type { Applied } from '../../../api/apps/apps.js';
import { MAX_SECRETS_PER_APP, type SecretSet, type SecretsImported } from '../../../api/apps/secrets.js';
import { accept, answering, type Context, type Decision, refuse, together } from '../../decision.js';
import { noting } from '../../notes.js';
import { type CertificateFacts, flawOf } from '../../routing/certificate-facts.js';
import type { State } from '../../state/state.js';
import { isoTime } from '../../time.js';
import { activeContents, type App, apps, contentOf, currentRevision, valuesOf } from '../records.js';
import { afterSecretChange } from '../resources/deploy.js';
import { holdsCertificateAndKey } from '../secrets/certificates.js';
import {
  certificatesIn,
  hostsCertifiedBy,
  listSecrets,
  onlySecrets,
  type Secret,
  secretReference,
  secrets,
  secretsIn,
} from '../secrets/secrets.js';
import { beginDeploy } from './begin.js';
import { withCurrentInstances } from './instances.js';

interface SecretName {
  readonly app: string;
  readonly name: string;
}

function store(
  state: State,
  { app, name }: SecretName,
  secret: Omit<Secret, 'updatedAt'>,
  { nowNs }: Context,
): Decision {
  const stored = accept([secrets.put(state, `${app}/${name}`, { ...secret, updatedAt: isoTime(nowNs) })]);
  return noting({ type: 'secret-set', level: 'change', message: `set the secret ${name}`, app }, stored);
}

export interface NewSecret {
  readonly name: string;
  readonly value: string;
  /** Of a value that holds a certificate and its key. */
  readonly facts?: CertificateFacts;
}

/** Refuses a value that would break a route. Answers with a warning about one that no route could use. */
function checkCertificate(
  state: State,
  app: App | undefined,
  secret: NewSecret,
  { nowNs }: Context,
): Decision<string | undefined> {
  const hosts = app ? activeContents(state, app).flatMap((content) => hostsCertifiedBy(content, secret.name)) : [];
  const flaw = secret.facts && flawOf(secret.facts, hosts, nowNs);
  const named = `a route's "tls" names ${secret.name}`;
  if (hosts.length > 0 && !holdsCertificateAndKey(secret.value))
    return refuse(
      'InvalidRequest',
      `${named}, so it must hold a certificate and its key, in PEM and without a passphrase`,
    );
  if (hosts.length > 0 && flaw)
    return refuse('InvalidRequest', `${named}, and this value ${flaw}. Nothing was changed.`);
  // It may be meant for something else, such as signing, where its dates do not matter.
  return answering(flaw && `no route can use it for "tls", since it ${flaw}`, accept());
}

/** One deploy of the work that has another value of any of these. Undefined if there is none. */
function deployUsers(
  state: State,
  app: App,
  given: readonly NewSecret[],
  by: string | undefined,
  context: Context,
): Decision<Applied> | undefined {
  const base = currentRevision(app);
  if (!base) return undefined;
  const kept = onlySecrets(valuesOf(state, app, base.number));
  const changed = given.filter(({ name, value }) => (kept[secretReference(name)] ?? value) !== value);
  if (changed.length === 0) return undefined;

  const values = Object.fromEntries(changed.map(({ name, value }) => [secretReference(name), value]));
  const content = withCurrentInstances(app, contentOf(state, app, base));
  const cause = changed.length === 1 ? `the secret ${changed[0]!.name} changed` : `${changed.length} secrets changed`;
  const resources = afterSecretChange(state, app.name, content, Object.keys(values));
  const request = { content, secrets: { ...kept, ...values }, resources, by, cause, images: { from: base.number } };
  return beginDeploy(state, app, request, context);
}

interface NewSecrets {
  readonly app: string;
  /** No name may come twice. */
  readonly given: readonly NewSecret[];
  readonly by?: string;
}

/** Stores all of the secrets or none. */
export function storeSecrets(
  state: State,
  { app: appName, given, by }: NewSecrets,
  context: Context,
): Decision<SecretsImported['secrets']> {
  const names = new Set([...listSecrets(state, appName), ...given].map(({ name }) => name));
  if (names.size > MAX_SECRETS_PER_APP) {
    return refuse('InvalidRequest', `an app may have at most ${MAX_SECRETS_PER_APP} secrets`);
  }
  const app = apps.get(state, appName);
  const results: SecretsImported['secrets'] = [];
  const decisions: Decision<unknown>[] = [];
  for (const secret of given) {
    const checked = checkCertificate(state, app, secret, context);
    if (!checked.ok) return checked;
    const { name, value } = secret;
    const before = secrets.get(state, `${appName}/${name}`);
    const change = !before ? 'added' : before.value === value ? 'unchanged' : 'changed';
    const version = (before?.version ?? 0) + Number(change !== 'unchanged');
    results.push({ name, version, change, warning: checked.value });
    if (change !== 'unchanged') decisions.push(store(state, { app: appName, name }, { value, version, by }, context));
  }
  return answering(results, together(decisions));
}

/** Stores them, and deploys the work that has other values of them. */
export function setSecrets(state: State, request: NewSecrets, context: Context): Decision<SecretsImported> {
  const stored = storeSecrets(state, request, context);
  if (!stored.ok) return stored;
  const app = apps.get(state, request.app);
  const deploy = app && deployUsers(state, app, request.given, request.by, context);
  if (deploy && !deploy.ok) return deploy;
  return answering({ secrets: stored.value, deploy: deploy?.value }, together(deploy ? [stored, deploy] : [stored]));
}

export function setSecret(
  state: State,
  { app, by, ...secret }: NewSecret & { app: string; by?: string },
  context: Context,
): Decision<SecretSet> {
  const set = setSecrets(state, { app, given: [secret], by }, context);
  if (!set.ok) return set;
  const { version, warning } = set.value.secrets[0]!;
  return answering({ version, deploy: set.value.deploy, warning }, set);
}

export function removeSecret(state: State, { app: appName, name }: SecretName): Decision {
  const key = `${appName}/${name}`;
  if (!secrets.get(state, key))
    return refuse('ResourceNotFound', `there is no secret ${key}. skep secret list shows them.`);
  const app = apps.get(state, appName);
  if (
    app &&
    activeContents(state, app).some((content) => [...secretsIn(content), ...certificatesIn(content)].includes(name))
  ) {
    return refuse('ResourceConflict', `${appName} uses the secret ${name}. Apply a manifest without it first.`);
  }
  const removed = accept([secrets.put(state, key, undefined)]);
  return noting(
    { type: 'secret-removed', level: 'change', message: `removed the secret ${name}`, app: appName },
    removed,
  );
}
