import { defineConfig } from 'vitest/config';
import { BaseSequencer } from 'vitest/node';

const TESTS = '*.test.{js,ts}';

/** Tests that start no process and need no build or peer. Every other test file is a system test. */
const FAST = [
  `test/{core,docs,fuzz,manifest,model,platform}/**/${TESTS}`,
  'test/*/{controller,decisions,declarations,reconciler}.test.js',
  'test/server/{cell-links,engine,engine-lease,lists,simple-requests}.test.js',
  'test/{agent/mirror,cli/format,compose/translate,containers/reference,dashboard/overview,identity/addresses,plugin/definitions,plugin/wire,resources/values}.test.js',
];

/** They boot a guest, which needs every core, so `npm run test:machine` runs them by themselves. */
const MACHINE = 'test/machine/**';

/** Files that take about a minute or more. One that began last would leave a core idle for that long. */
const LONG = [
  'containers/builds',
  'containers/cluster',
  'dashboard/firefox',
  'network/isolation',
  'network/names',
  'plugin/terraform',
  'problems/outages',
  'rehearsal/rehearsal',
  'releases/stores',
  'releases/upgrade',
  'resources/providers',
  'router/certificates',
  'simulator/simulator',
  'terraform/terraform',
  'volumes/backups',
  'volumes/move-kills',
  'volumes/proofs',
];

class LongFirst extends BaseSequencer {
  /** Where it has no earlier run to go by, as in CI, Vitest orders files by their size. */
  async sort(files) {
    const rank = ({ moduleId }) => (LONG.some((name) => moduleId.endsWith(`/test/${name}.test.js`)) ? 0 : 1);
    return (await super.sort(files)).sort((a, b) => a.project.name.localeCompare(b.project.name) || rank(a) - rank(b));
  }
}

export default defineConfig({
  test: {
    projects: [
      // Loading the core anew for each file would take half of their time.
      { extends: true, test: { name: 'fast', include: FAST, exclude: [MACHINE], isolate: false } },
      {
        extends: true,
        test: {
          name: 'system',
          include: [`test/**/${TESTS}`],
          exclude: [...FAST, MACHINE],
          setupFiles: ['test/support/paced-polls.js'],
        },
      },
    ],
    // Limits for a hang, not for speed: tests that start real processes share a machine that may be busy.
    testTimeout: 90_000,
    hookTimeout: 90_000,
    // Never the developer's own contexts, nor their `skep dev`. Nothing can be made under this path.
    // A short image name never means Docker Hub, the default CA Let's Encrypt, nor a provider's source OpenTofu's registry.
    env: {
      XDG_STATE_HOME: '/dev/null/state',
      SKEP_CONTEXT: '',
      SKEP_DEFAULT_REGISTRY: '127.0.0.1:1',
      SKEP_DEFAULT_ACME_DIRECTORY: 'https://127.0.0.1:1/',
      SKEP_DEFAULT_PROVIDER_REGISTRY: '127.0.0.1:1',
      // Tests trust only CAs of their own, and a developer's bundle triples the time that each Node takes to start.
      NODE_EXTRA_CA_CERTS: '',
    },
    setupFiles: ['test/support/patterns.js'],
    maxWorkers: 3,
    sequence: { sequencer: LongFirst },
    expect: { requireAssertions: true, poll: { timeout: 30_000, interval: 25 } },
  },
});
