// The provider of the fixtures' resources. It runs in DATA-DIR/resources/APP, and waits at the gates of that app.
import { randomUUID } from 'node:crypto';
import { existsSync } from 'node:fs';
import { basename } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { defineProvider, defineProvisioner, field, serve } from 'skep/plugin';

async function pass(step) {
  while (existsSync(`../../../gates/${basename(process.cwd())}-${step}`)) await sleep(100);
}

const provider = defineProvider({ schema: { account: field.string() }, configure: () => pass('configure') }).resource(
  'vault_key',
  {
    schema: {
      label: field.string({ required: true, replace: true }),
      value: field.string({ computed: true, stable: true }),
    },
    async create({ label }) {
      if (label === 'refused') throw new Error('the vault is full');
      await pass('create');
      return { id: label, value: randomUUID() };
    },
    read: ({ label }) => ({ label }),
    delete({ label }) {
      if (label === 'locked') throw new Error('the key is locked');
    },
  },
);

await serve({ provider, provisioner: defineProvisioner({ schema: { note: field.string() }, apply() {} }) });
