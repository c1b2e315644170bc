import type { Command } from 'commander';
import type { ServeFlags } from '../run-serve.js';

export function register(program: Command): void {
  program
    .command('serve')
    .description('Host the configured interceptors as a SEP-2624 server.')
    .option('-c, --config <file>', 'the config; without one, pii-redactor and secret-scanner are offered in audit mode')
    .option('--listen <host:port>', 'serve HTTP at /mcp instead of stdio')
    .option('--strict-wire', 'leave out the nested copy of a denial that the Go SDK needs')
    .action(async (flags: ServeFlags) => (await import('../run-serve.js')).runServe(flags));
}
