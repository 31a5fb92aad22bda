import { deleteSetting, getSetting, putSetting } from '../api/settings/endpoints.js';
import { field } from '../plugin/index.js';
import { alreadyExists, type Connection, resource, unlessMissing } from './connection.js';

async function set(
  { key, value }: { key: string; value: string },
  { client, signal }: { client: Connection; signal: AbortSignal },
): Promise<{ id: string; updated_at: string }> {
  const { updatedAt = '' } = await client.api.call(putSetting, { key, value }, { signal });
  return { id: key, updated_at: updatedAt };
}

export const settingResource = resource({
  schema: {
    key: field.string({ required: true, replace: true, description: 'Such as acme.email.' }),
    value: field.string({ required: true, sensitive: true }),
    updated_at: field.string({ computed: true }),
  },
  async create(config, context) {
    const { key } = config;
    if ((await context.client.api.call(getSetting, { key })).set)
      throw alreadyExists(`the setting ${key}`, 'skep_setting', key);
    return set(config, context);
  },
  async read({ key, updated_at }, { client }) {
    const setting = await unlessMissing(client.api.call(getSetting, { key }));
    if (!setting?.set) return null;
    // The server respells some values and gives no secret one back, so only the time tells of a change by hand.
    return setting.updatedAt === updated_at ? {} : { value: setting.value ?? '', updated_at: setting.updatedAt };
  },
  update: (config, _prior, context) => set(config, context),
  delete: ({ key }, { client }) => unlessMissing(client.api.call(deleteSetting, { key })),
  import: (id) => ({ id, key: id }),
});
