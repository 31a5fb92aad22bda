// docs/reference/manifest.md, from the JSON Schema that editors get.
import { Document, visit } from 'yaml';
import { code, described, fenced, page, seeAlso, table } from './markdown.js';

const see = seeAlso({
  'concepts/manifest.md#env-files': ['env_file'],
  'concepts/manifest.md#environments': ['environments'],
  'concepts/manifest.md#health-checks': ['health'],
  'concepts/manifest.md#mounts': ['mounts'],
  'concepts/manifest.md#references': ['vars'],
  'concepts/manifest.md#sources': ['source'],
  'concepts/deploys.md': ['after', 'rollout', 'on_deploy'],
  'concepts/jobs.md': ['jobs', 'schedule'],
  'concepts/network.md': ['aliases', 'allow'],
  'concepts/resources.md': ['resources', 'providers'],
  'concepts/secrets.md': ['secrets'],
  'concepts/volumes.md': ['volumes'],
  'guides/backups.md': ['backup'],
  'guides/builds.md': ['build'],
  'guides/https.md': ['routes'],
  'guides/scaling.md': ['instances'],
  'reference/agent.md': ['placement.labels'],
  'reference/images.md': ['image', 'hostname', 'health.image'],
  'reference/routing.md': ['routes', 'protocol', 'keep_alive'],
});

/** The mapping with known keys that a value is or holds, if any. */
function mappingIn(schema) {
  if (schema.properties) return schema;
  const inner = [schema.items, schema.additionalProperties, ...(schema.anyOf ?? [])];
  return inner.filter(Boolean).map(mappingIn).find(Boolean);
}

function typeOf(schema) {
  const { title, anyOf, properties, additionalProperties, examples, minimum, maximum } = schema;
  const types = [schema.type].flat();
  if (title) return title;
  if (anyOf) return anyOf.map(typeOf).join(' or ');
  if (types.includes('array')) return 'list';
  if (properties || additionalProperties) return types.includes('string') ? 'text or mapping' : 'mapping';
  if (maximum) return `${minimum} to ${maximum.toLocaleString('en-US')}`;
  if (examples) return examples.map(code).join(', ');
  if (types[0] === 'boolean') return types.includes('integer') ? '`true` or a port' : '`true`, `false`';
  return types[0] === 'number' ? 'number' : 'text';
}

function yamlOf(value) {
  const document = new Document(value);
  visit(document, { Collection: (_, node, path) => void (node.flow = path.length > 3) });
  return document.toString({ singleQuote: true, lineWidth: 0 });
}

export function manifestPage(schema) {
  const [service, job] = [schema.properties.services, schema.properties.jobs].map(mappingIn);
  /** The heading of each mapping's section, by the mapping's keys. `egress` and `build.egress` share one. */
  const headings = new Map([service, job].map(({ properties }) => [JSON.stringify(properties), 'services-and-jobs']));
  const nested = [];

  function linkTo(path, value) {
    const id = JSON.stringify(mappingIn(value)?.properties);
    const key = code(path.split('.').at(-1));
    if (id === undefined) return key;
    if (!headings.has(id)) {
      headings.set(id, path.replaceAll('.', ''));
      nested.push([path, value]);
    }
    return `[${key}](#${headings.get(id)})`;
  }

  function keyTable({ properties, required = [] }, { prefix = '', only = () => true } = {}) {
    const rows = Object.entries(properties)
      .filter(([key]) => only(key))
      .map(([key, value]) => {
        const path = prefix + key;
        const [meaning, fallback] = described(`the key ${path}`, value.description).split(/ Default: (.*)\.$/);
        const otherwise = required.includes(key) ? 'required' : fallback;
        return [linkTo(path, value), typeOf(value), `${meaning} ${see(path)}`, otherwise];
      });
    return table(['Key', 'Type', 'Meaning', 'Default'], rows);
  }

  const isShared = (key) => key in service.properties && key in job.properties;
  const blocks = [
    'This page lists every key of `skep.yaml`. [The manifest](../concepts/manifest.md) has a whole example, and explains names, references, sources and limits. The package has the same keys in `skep.schema.json`, for editors.',
    'A _size_ or a _duration_ needs a [unit](../concepts/manifest.md#sizes-and-durations), as in `256MB` or `90s`. A _command_ is a string, which runs under `sh -c`, or a list of a program and its arguments. A _list_ of one name, host or port needs no brackets.',
    '## Top level',
    keyTable(schema),
    'skep ignores `$schema` and any top-level key that starts with `x-`. Use an `x-` key to hold YAML anchors.',
    '## Services and jobs',
    keyTable(service, { only: isShared }),
    '## Only for services',
    keyTable(service, { only: (key) => !isShared(key) }),
    '## Only for jobs',
    keyTable(job, { only: (key) => !isShared(key) }),
  ];
  // The list grows as its tables name deeper mappings.
  for (const [path, value] of nested) {
    const examples = (value.examples ?? []).map((example) => fenced('yaml', yamlOf({ [path]: example })));
    const within = value.items
      ? 'Each item of the list'
      : !value.properties && value.additionalProperties
        ? 'Each entry'
        : 'The mapping';
    blocks.push(
      `## ${code(path)}`,
      examples,
      `${within} can have these keys:`,
      keyTable(mappingIn(value), { prefix: `${path}.` }),
    );
  }
  return page('Manifest keys', 'src/manifest/', blocks);
}
