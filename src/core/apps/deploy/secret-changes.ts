import { MAX_SECRETS_PER_APP, type SecretSet } from '../../../api/apps/secrets.js';
import { accept, answering, type Context, type Decision, refuse, together } from '../../decision.js';
import { noting } from '../../notes.js';
import { type CertificateFacts, flawOf } from '../../routing/certificate-facts.js';
import type { State } from '../../state/state.js';
import { isoTime } from '../../time.js';
import { activeContents, apps, contentOf, currentRevision, valuesOf } from '../records.js';
import { afterSecretChange } from '../resources/deploy.js';
import { holdsCertificateAndKey } from '../secrets/certificates.js';
import {
  certificatesIn,
  hostsCertifiedBy,
  listSecrets,
  onlySecrets,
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
  value: string,
  by: string | undefined,
  context: Context,
): Decision<number> {
  const key = `${app}/${name}`;
  const before = secrets.get(state, key);
  if (before?.value === value) return answering(before.version, accept());
  if (!before && listSecrets(state, app).length >= MAX_SECRETS_PER_APP) {
    return refuse('InvalidRequest', `an app may have at most ${MAX_SECRETS_PER_APP} secrets`);
  }
  const version = (before?.version ?? 0) + 1;
  const stored = accept([secrets.put(state, key, { value, version, updatedAt: isoTime(context.nowNs), by })]);
  return answering(
    version,
    noting({ type: 'secret-set', level: 'change', message: `set the secret ${name}`, app }, stored),
  );
}

interface NewSecret extends SecretName {
  readonly value: string;
  readonly by?: string;
  /** Of a value that holds a certificate and its key. */
  readonly facts?: CertificateFacts;
}

/** Stores a secret and, if the app's work has another value of it, deploys that work again. */
export function setSecret(state: State, secret: NewSecret, context: Context): Decision<SecretSet> {
  const app = apps.get(state, secret.app);
  const hosts = app ? activeContents(state, app).flatMap((content) => hostsCertifiedBy(content, secret.name)) : [];
  const flaw = secret.facts && flawOf(secret.facts, hosts, context.nowNs);
  const named = `a route's "tls" names ${secret.name}`;
  if (hosts.length > 0 && !holdsCertificateAndKey(secret.value))
    return refuse('InvalidRequest', `${named}, so it must hold a certificate and its key, in PEM`);
  if (hosts.length > 0 && flaw)
    return refuse('InvalidRequest', `${named}, and this value ${flaw}. Nothing was changed.`);
  const set = storeAndDeploy(state, secret, context);
  // It may be meant for something else, such as signing, where its dates do not matter.
  return set.ok && flaw
    ? answering({ ...set.value, warning: `no route can use it for "tls", since it ${flaw}` }, set)
    : set;
}

function storeAndDeploy(state: State, { value, by, ...secret }: NewSecret, context: Context): Decision<SecretSet> {
  const app = apps.get(state, secret.app);
  const stored = store(state, secret, value, by, context);
  if (!stored.ok) return stored;
  const base = app && currentRevision(app);
  const reference = secretReference(secret.name);
  const kept = base ? onlySecrets(valuesOf(state, app, base.number)) : {};
  if (!base || (kept[reference] ?? value) === value) return answering({ version: stored.value }, stored);

  const content = withCurrentInstances(app, contentOf(state, app, base));
  const cause = `the secret ${secret.name} changed`;
  const resources = afterSecretChange(state, app.name, content, reference);
  const deploy = beginDeploy(
    state,
    app,
    { content, secrets: { ...kept, [reference]: value }, resources, by, cause, images: { from: base.number } },
    context,
  );
  return deploy.ok ? answering({ version: stored.value, deploy: deploy.value }, together([stored, deploy])) : deploy;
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
