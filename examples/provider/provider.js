// A provider that keeps notes as JSON files in a folder.
import { randomUUID } from 'node:crypto';
import { mkdir, readdir, readFile, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { AttributeError, defineProvider, field } from 'skep/plugin';

const NAME = /^[a-z0-9-]+$/;

export const provider = defineProvider({
  schema: {
    folder: field.string({ description: 'Where the notes are kept. By default, $NOTES_FOLDER.' }),
  },
  async prompt(config, { ask }) {
    if (config.folder ?? process.env.NOTES_FOLDER) return {};
    return { folder: await ask({ id: 'folder', query: 'Which folder holds the notes?' }) };
  },
  async configure({ folder = process.env.NOTES_FOLDER }) {
    if (!folder) throw new AttributeError('folder', 'set it, or set NOTES_FOLDER');
    await mkdir(folder, { recursive: true });
    return openNotes(folder);
  },
});

provider.resource('notes_note', {
  schema: {
    name: field.string({
      required: true,
      replace: true,
      validate: (name) => (NAME.test(name) ? undefined : 'may hold only a-z, 0-9 and -'),
    }),
    text: field.string({ required: true }),
    priority: field.number({ default: 3 }),
    pinned: field.bool({ default: false }),
    passcode: field.string({ sensitive: true }),
    steps: field.list(field.string()),
    tags: field.set(field.string()),
    labels: field.map(field.string()),
    author: field.block({ name: field.string({ required: true }), email: field.string() }),
    link: field.blockList({ url: field.string({ required: true }), title: field.string({ default: 'link' }) }),
    reminder: field.blockSet({ day: field.string({ required: true }), hour: field.number({ default: 9 }) }),
    serial: field.string({ computed: true, stable: true }),
    revision: field.number({ computed: true }),
  },
  async create(config, { client }) {
    const computed = { serial: randomUUID(), revision: 1 };
    await client.write(config.name, { ...config, ...computed }, 'wx');
    return { id: config.name, ...computed };
  },
  async read({ id }, { client }) {
    const note = await client.read(id);
    // An attribute that is left out keeps its value, so those that the file may lack are named.
    return note && { passcode: undefined, steps: [], tags: [], labels: {}, author: undefined, ...note };
  },
  async update(config, prior, { client }) {
    const revision = prior.revision + 1;
    await client.write(config.id, { ...config, revision }, 'w');
    return { revision };
  },
  delete: ({ id }, { client }) => client.remove(id),
  import: (id) => (NAME.test(id) ? { id } : null),
});

provider.dataSource('notes_search', {
  schema: {
    containing: field.string({ required: true }),
    names: field.list(field.string(), { computed: true }),
  },
  async read({ containing }, { client }) {
    const notes = await Promise.all((await client.names()).map(client.read));
    return { names: notes.filter((note) => note?.text.includes(containing)).map((note) => note.name) };
  },
});

/** @param {string} folder */
function openNotes(folder) {
  const path = (/** @type {string} */ name) => join(folder, `${name}.json`);
  return {
    names: async () => (await readdir(folder)).flatMap((file) => /^(.+)\.json$/.exec(file)?.[1] ?? []).sort(),
    /** @param {string} name */
    async read(name) {
      try {
        return JSON.parse(await readFile(path(name), 'utf8'));
      } catch (error) {
        if (/** @type {NodeJS.ErrnoException} */ (error).code === 'ENOENT') return null;
        throw error;
      }
    },
    /** @type {(name: string, note: object, flag: string) => Promise<void>} */
    write: (name, note, flag) => writeFile(path(name), JSON.stringify(note, null, 2), { flag, mode: 0o600 }),
    remove: (/** @type {string} */ name) => rm(path(name), { force: true }),
  };
}
