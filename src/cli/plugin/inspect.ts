import { statSync } from 'node:fs';
import { basename } from 'node:path';
import {
  findPlugins,
  type Protocol,
  type ProviderSchema,
  type Schema,
  type StartOptions,
  startProvider,
  startProvisioner,
} from '../../plugin/index.js';
import { UsageError } from '../usage-error.js';
import { functionLines, schemaLines } from './schema-text.js';

export interface InspectOptions {
  protocol?: string;
  json?: boolean;
}

type Description = { protocol: Protocol } & (
  ({ kind: 'provider' } & ProviderSchema) | { kind: 'provisioner'; provisioner: Schema | null }
);

async function describeProvider(path: string, options: StartOptions): Promise<Description> {
  const provider = await startProvider(path, options);
  await provider.close();
  return { kind: 'provider', protocol: provider.protocol, ...provider.schema };
}

async function describeProvisioner(path: string, options: StartOptions): Promise<Description> {
  const provisioner = await startProvisioner(path, options);
  await provisioner.close();
  return { kind: 'provisioner', protocol: provisioner.protocol, provisioner: provisioner.schema };
}

/** A plugin does not say what it is, so its name and arguments decide what is tried first. */
async function describe(path: string, options: StartOptions): Promise<Description> {
  // A Go plugin panics when asked for the kind that it is not.
  if (basename(path).startsWith('terraform-provisioner-') || options.args?.includes('provisioner'))
    return describeProvisioner(path, options);
  try {
    return await describeProvider(path, options);
  } catch (error) {
    if (!/unknown (plugin type|method|service)|Dispense/.test((error as Error).message)) throw error;
    return describeProvisioner(path, options).catch(() => Promise.reject(error));
  }
}

function toText(description: Description): string {
  const section = (title: string, schema: Schema | null): string => [title, ...schemaLines(schema)].join('\n');
  const sections = (kind: string, schemas: Record<string, Schema | null>): string[] =>
    Object.keys(schemas)
      .sort()
      .map((name) => section(`${kind} ${name}`, schemas[name] ?? null));
  const parts =
    description.kind === 'provisioner'
      ? [section('provisioner', description.provisioner)]
      : [
          section('provider', description.provider),
          ...sections('resource', description.resources),
          ...sections('data', description.dataSources),
          ...sections('ephemeral', description.ephemeralResources ?? {}),
          ...Object.entries(description.functions ?? {})
            .sort(([one], [other]) => (one < other ? -1 : 1))
            .map(([name, signature]) => functionLines(name, signature).join('\n')),
        ];
  return [`protocol ${description.protocol}`, ...parts].join('\n\n');
}

export async function inspect(path: string, args: string[], { protocol, json }: InspectOptions): Promise<void> {
  if (statSync(path, { throwIfNoEntry: false })?.isDirectory()) {
    const found = (await findPlugins([path])).map((plugin) => `\n  ${plugin.path}`).join('');
    throw new UsageError(`${path} is a folder: name a plugin's executable${found && `, such as:${found}`}`);
  }
  const description = await describe(path, { args, protocols: protocol ? [Number(protocol) as Protocol] : undefined });
  process.stdout.write(`${json ? JSON.stringify(description, null, 2) : toText(description)}\n`);
}
