// Writes openapi.json from the endpoints in src/api, which are what the server checks requests with.
import { mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { buildSync } from 'esbuild';
import { format, resolveConfig } from 'prettier';
import * as z from 'zod';

const ROOT = join(import.meta.dirname, '..');
export const OPENAPI_FILE = join(ROOT, 'openapi.json');

/** Everything that src/api exports, as pairs of a name and a value. */
async function loadApi() {
  const files = readdirSync(join(ROOT, 'src/api'), { recursive: true }).filter((file) => /(?<!\.d)\.ts$/.test(file));
  const contents = files.map((file, at) => `export * as m${at} from ${JSON.stringify(`./src/api/${file}`)};`).join('');
  // Beneath node_modules, so that the bundle finds the same zod as this script.
  const folder = join(ROOT, 'node_modules/.cache');
  const outfile = join(folder, `skep-api-${process.pid}.mjs`);
  mkdirSync(folder, { recursive: true });
  buildSync({ stdin: { contents, resolveDir: ROOT }, outfile, bundle: true, format: 'esm', packages: 'external' });
  const modules = await import(pathToFileURL(outfile).href).finally(() => rmSync(outfile));
  return Object.values(modules).flatMap(Object.entries);
}

function schemaOf(type, io) {
  const { $schema: _, ...schema } = z.toJSONSchema(type, {
    io,
    unrepresentable: 'any',
    override({ jsonSchema }) {
      // Responses gain fields in later releases, and the rest only repeats `integer` and `date-time`.
      if (io === 'output' && jsonSchema.additionalProperties === false) delete jsonSchema.additionalProperties;
      for (const bound of ['minimum', 'maximum'])
        if (Math.abs(jsonSchema[bound]) === Number.MAX_SAFE_INTEGER) delete jsonSchema[bound];
      if (jsonSchema.format === 'date-time') delete jsonSchema.pattern;
    },
  });
  return schema;
}

const BYTES = { 'application/octet-stream': {} };

function requestOf(endpoint, takesJsonBody) {
  const { properties = {}, required = [], ...rest } = schemaOf(endpoint.input, 'input');
  const inPath = (name) => endpoint.path.split('/').includes(`:${name}`);
  const inBody = ([name]) => takesJsonBody && !inPath(name);
  const fields = Object.entries(properties);
  const parameters = fields
    .filter((field) => !inBody(field))
    .map(([name, { description, ...schema }]) => ({
      name,
      in: inPath(name) ? 'path' : 'query',
      description,
      required: inPath(name) || required.includes(name),
      schema,
    }));
  const body = {
    ...rest,
    properties: Object.fromEntries(fields.filter(inBody)),
    required: required.filter((name) => !inPath(name)),
  };
  const json = fields.some(inBody) ? { 'application/json': { schema: body } } : undefined;
  const content = endpoint.upload ? BYTES : json;
  return {
    parameters,
    requestBody: content && { required: Boolean(endpoint.upload) || body.required.length > 0, content },
  };
}

function responseOf({ output, responds }) {
  if (responds === 'bytes') return { description: 'Raw bytes.', content: BYTES };
  const schema = schemaOf(output, 'output');
  if (!responds) return { description: 'Done.', content: { 'application/json': { schema } } };
  const description = 'A JSON value of this schema on each line. Empty lines keep the connection alive.';
  return { description, content: { 'application/x-ndjson': { schema } } };
}

export async function describeApi() {
  const exported = await loadApi();
  const { failure, takesJsonBody } = Object.fromEntries(exported);
  const endpoints = exported.filter(([, value]) => value?.method && value.path?.startsWith('/api/v1/'));
  const sortKey = ([, { path, method }]) => `${path} ${method}`;
  const paths = {};
  for (const [operationId, endpoint] of endpoints.sort((a, b) => (sortKey(a) < sortKey(b) ? -1 : 1))) {
    (paths[endpoint.path.replace(/:(\w+)/g, '{$1}')] ??= {})[endpoint.method.toLowerCase()] = {
      operationId,
      summary: endpoint.summary,
      'x-roles': ['admin', ...endpoint.roles, ...(endpoint.scope === 'cluster' ? [] : ['deployer'])],
      ...requestOf(endpoint, takesJsonBody(endpoint)),
      responses: { 200: responseOf(endpoint), default: { $ref: '#/components/responses/failure' } },
    };
  }
  const { version } = JSON.parse(readFileSync(join(ROOT, 'package.json'), 'utf8'));
  return {
    openapi: '3.1.0',
    info: { title: 'skep', version, description: "skep's own routes. `x-roles` says who may call each." },
    security: [{ certificate: [] }, { token: [] }],
    paths,
    components: {
      securitySchemes: { certificate: { type: 'mutualTLS' }, token: { type: 'http', scheme: 'bearer' } },
      responses: {
        failure: {
          description: 'Refused or failed. After a 503, nothing was done and another server may be tried.',
          content: { 'application/json': { schema: schemaOf(failure, 'output') } },
        },
      },
    },
  };
}

export async function writeOpenApi() {
  const style = { ...(await resolveConfig(OPENAPI_FILE)), filepath: OPENAPI_FILE };
  writeFileSync(OPENAPI_FILE, await format(JSON.stringify(await describeApi()), style));
}

if (process.argv[1] === import.meta.filename) await writeOpenApi();
