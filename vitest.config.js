import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: {
    include: ['test/**/*.test.{js,ts}'],
    // Limits for a hang, not for speed: tests that start real processes share a machine that may be busy.
    testTimeout: 90_000,
    hookTimeout: 90_000,
    maxWorkers: 3,
    expect: { requireAssertions: true, poll: { timeout: 30_000, interval: 25 } },
  },
});
