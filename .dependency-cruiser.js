const contracts = ['model', 'manifest', 'api'];
const clientSide = [...contracts, 'platform', 'client'];

/** What each folder of src/ may import. `cli` wires everything together, so it has no entry. */
const mayImport = {
  model: [],
  manifest: ['model'],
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
  dashboard: ['api'],
};

export default {
  forbidden: [
    ...Object.entries(mayImport).map(([folder, others]) => ({
      name: `imports-of-${folder}`,
      severity: 'error',
      from: { path: `^src/${folder}/` },
      to: { path: '^src/', pathNot: `^src/(${[folder, ...others].join('|')})/` },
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
