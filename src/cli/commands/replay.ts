import type { Command } from 'commander';
import type { ReplayFlags } from '../run-replay.js';

export function register(program: Command): void {
  program
    .command('replay')
    .description('Run recorded traffic through a config and show what would differ')
    .argument('<file>', 'from "proxy --record", or JSON-RPC messages; - is standard input')
    .requiredOption('-c, --config <file>', 'the candidate config')
    .option('--remote', 'also call command and endpoint interceptors, which may have side effects')
    .option('--values', 'show the values in patches, which are raw traffic')
    .option('--json', 'print the result as JSON')
    .action(async (file: string, flags: ReplayFlags) => (await import('../run-replay.js')).runReplay(file, flags));
}
