import { availableParallelism } from 'node:os';
import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: {
    // Most of an end-to-end test is waiting, so two at a time help even on two cores.
    maxWorkers: Math.max(2, availableParallelism() - 1),
    projects: [
      {
        test: {
          name: 'node',
          include: ['test/**/*.test.ts'],
          exclude: ['test/stack/**'],
          setupFiles: ['test/support/private-home.ts'],
          testTimeout: 30_000,
          hookTimeout: 30_000,
        },
      },
      {
        test: {
          name: 'stack',
          include: ['test/stack/**/*.test.ts'],
          setupFiles: ['test/support/private-home.ts'],
          fileParallelism: false,
          testTimeout: 240_000,
          // The first run fetches and builds the services.
          hookTimeout: 1_500_000,
        },
      },
    ],
  },
});
