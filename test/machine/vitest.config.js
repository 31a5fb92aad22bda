import { join } from 'node:path';
import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: {
    root: join(import.meta.dirname, '../..'),
    include: ['test/machine/*.test.js'],
    setupFiles: ['test/support/patterns.js'],
    // Each test goes on from where the last one left the guest.
    bail: 1,
    fileParallelism: false,
    reporters: ['verbose'],
    // Limits for a hang: the guest is emulated, on a machine that may be busy.
    testTimeout: 1_200_000,
    hookTimeout: 600_000,
    expect: { requireAssertions: true, poll: { timeout: 400_000, interval: 500 } },
  },
});
