import { deleteSecret, getSecrets, putSecret, type SecretInfo } from '../api/apps/secrets.js';
import { NAME_PATTERN, NAME_RULE, SECRET_NAME_PATTERN, SECRET_NAME_RULE } from '../manifest/names.js';
import { field } from '../plugin/index.js';
import { alreadyExists, type Connection, resource, unlessMissing } from './connection.js';
import { awaitRollout } from './rollout.js';

interface Secret {
  app: string;
  name: string;
}

interface Stamp {
  version: number;
  updated_at: string;
}

async function find({ api }: Connection, { app, name }: Secret): Promise<SecretInfo | undefined> {
  return (await api.call(getSecrets, { app })).secrets.find((secret) => secret.name === name);
}

async function set(
  { app, name, value }: Secret & { value: string },
  { client, signal, save }: { client: Connection; signal: AbortSignal; save: (state: { id: string }) => void },
): Promise<Stamp & { id: string }> {
  const { version, deploy } = await client.api.call(putSecret, { app, name, value });
  const id = `${app}/${name}`;
  save({ id });
  const stored = await find(client, { app, name });
  if (deploy) await awaitRollout(client, deploy, { signal, anySuccessor: true });
  return { id, version, updated_at: stored?.updatedAt ?? '' };
}

export const secretResource = resource({
  schema: {
    app: field.string({
      required: true,
      replace: true,
      validate: (app) => (NAME_PATTERN.test(app) ? undefined : NAME_RULE),
    }),
    name: field.string({
      required: true,
      replace: true,
      validate: (name) => (SECRET_NAME_PATTERN.test(name) ? undefined : SECRET_NAME_RULE),
    }),
    value: field.string({ required: true, sensitive: true }),
    version: field.number({ computed: true }),
    updated_at: field.string({ computed: true }),
  },
  async create(config, context) {
    const id = `${config.app}/${config.name}`;
    if (await find(context.client, config)) throw alreadyExists(`the secret ${id}`, 'skep_secret', id);
    return set(config, context);
  },
  async read(state, { client }) {
    const secret = await find(client, state);
    if (!secret) return null;
    // The server gives no value back, so one that has changed is as good as unknown.
    const isSame = secret.version === state.version && secret.updatedAt === state.updated_at;
    return isSame ? {} : { value: '', version: secret.version, updated_at: secret.updatedAt };
  },
  update: (config, _prior, context) => set(config, context),
  delete: ({ app, name }, { client }) => unlessMissing(client.api.call(deleteSecret, { app, name })),
  import(id) {
    const [, app, name] = /^([^/]+)\/([^/]+)$/.exec(id) ?? [];
    if (!app) throw new Error('the id of a secret is APP/NAME');
    return { id, app, name };
  },
});
