import { field } from '../plugin/index.js';
import { resource } from './connection.js';

/** The API cannot remove a domain, and a TTL of 0 means for ever. */
const SHORTEST_TTL = 1;

export const domainResource = resource({
  schema: {
    name: field.string({ required: true, replace: true }),
    ttl: field.number({
      default: 0,
      description: 'How many seconds it stays fresh. 0 is for ever.',
      validate: (ttl) =>
        Number.isInteger(ttl) && ttl >= 0 && ttl < 2 ** 32 ? undefined : 'must be a whole number of seconds',
    }),
  },
  async create({ name, ttl }, { client }) {
    await client.bbs.upsertDomain(name, ttl);
    return { id: name };
  },
  read: async ({ id }, { client, signal }) =>
    (await client.bbs.domains({ signal })).includes(id) ? { name: id } : null,
  update: ({ name, ttl }, _prior, { client }) => client.bbs.upsertDomain(name, ttl),
  delete: ({ id }, { client }) => client.bbs.upsertDomain(id, SHORTEST_TTL),
  import: (id) => ({ id }),
});
