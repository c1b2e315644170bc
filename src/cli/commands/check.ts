import type { Command } from 'commander';

export function register(program: Command): void {
  program
    .command('check')
    .description('Validate the config, reach every interceptor, and print what runs when.')
    .option('-c, --config <file>', 'the config; without one, the default policy')
    .action(async ({ config }: { config?: string }) => (await import('../run-check.js')).runCheck(config));
}
