const contracts = ['model', 'manifest', 'api'];
const clientSide = [...contracts, 'platform', 'client'];

/** What each folder of src/ may import. `cli` wires everything together, so it has no entry. */
const mayImport = {
  model: [],
  manifest: ['model'],
  compose: ['manifest'],
  api: ['model', 'manifest'],
  core: contracts,
  platform: [],
  store: ['platform'],
  plugin: [],
  server: [...contracts, 'core', 'platform', 'store', 'plugin'],
  client: [...contracts, 'platform'],
  cell: clientSide,
  router: clientSide,
  agent: clientSide,
  terraform: [...clientSide, 'plugin'],
  machine: [...clientSide, 'cell'],
  dashboard: ['api'],
};

/** The subfolders of these folders, lowest first. Each may import only earlier ones, and the folder's own files none. */
const orders = {
  'src/core': [
    'reps',
    'cells',
    'hold',
    'identity',
    'nodes',
    'lrps',
    'tasks',
    'volumes',
    'placement',
    'moves',
    'convergence',
    'diego',
    'routing',
    'servers',
    'settings',
    'certificates',
    'apps',
    'links',
    'network',
    'timeline',
    'alerts',
    'problems',
    'views',
    'overview',
    'access',
  ],
  'src/core/apps': [
    'secrets',
    'resources',
    'values',
    'images',
    'rights',
    'jobs',
    'builds',
    'scaling',
    'deploy',
    'rollout',
    'volumes',
    'views',
  ],
};

/** Each of these folders is used by the other one, and so may not import it. */
const usedBy = { 'cell/runtime': 'cell/steps', 'cell/identity': 'cell/container', 'cli/resources': 'cli/apps' };

/** `state/` and the files beside it are the tables and decisions that all the rest is made of. */
const BASE = 'state';

function orderRules(parent, folders) {
  const within = (names) => `^${parent}/(${[BASE, ...names].join('|')})/`;
  const subfolder = `^${parent}/[^/]+/`;
  return [
    { name: `base-of-${parent}`, from: { path: `^${parent}/([^/]+$|${BASE}/)` }, allowed: [] },
    ...folders.map((folder, at) => ({
      name: `order-of-${parent}/${folder}`,
      from: { path: `^${parent}/${folder}/` },
      allowed: folders.slice(0, at + 1),
    })),
    { name: `unordered-in-${parent}`, from: { path: subfolder, pathNot: within(folders) }, allowed: [] },
  ].map(({ allowed, ...rule }) => ({ ...rule, severity: 'error', to: { path: subfolder, pathNot: within(allowed) } }));
}

export default {
  forbidden: [
    ...Object.entries(orders).flatMap(([parent, folders]) => orderRules(parent, folders)),
    ...Object.entries(mayImport).map(([folder, others]) => ({
      name: `imports-of-${folder}`,
      severity: 'error',
      from: { path: `^src/${folder}/` },
      to: { path: '^src/', pathNot: `^src/(${[folder, ...others].join('|')})/` },
    })),
    ...Object.entries(usedBy).map(([lower, upper]) => ({
      name: `${lower}-is-below-${upper}`,
      severity: 'error',
      from: { path: `^src/${lower}/` },
      to: { path: `^src/${upper}/` },
    })),
    {
      name: 'folder-without-a-rule',
      severity: 'error',
      from: { path: '^src/', pathNot: `^src/(cli|${Object.keys(mayImport).join('|')})/` },
      to: {},
    },
    {
      name: 'no-io-in-pure-layers',
      severity: 'error',
      from: { path: '^src/(model|manifest|api|core)/' },
      to: { dependencyTypes: ['core'] },
    },
    {
      name: 'no-io-in-compose',
      severity: 'error',
      from: { path: '^src/compose/' },
      to: { dependencyTypes: ['core'], pathNot: '^(node:)?path$' },
    },
    {
      name: 'no-cycles',
      severity: 'error',
      from: {},
      to: { circular: true, viaOnly: { dependencyTypesNot: ['type-only'] } },
    },
  ],
  options: {
    doNotFollow: { path: 'node_modules' },
    tsPreCompilationDeps: true,
    tsConfig: { fileName: 'tsconfig.json' },
  },
};
