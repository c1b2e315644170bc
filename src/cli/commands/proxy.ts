import type { Command } from 'commander';
import type { ProxyFlags } from '../run-proxy.js';

export function register(program: Command): void {
  program
    .command('proxy')
    .description('Stand between an MCP client and server.')
    .usage('[options] [-- COMMAND ARGS...]')
    .argument('[command...]', 'the upstream server to start, over stdio')
    .option('-c, --config <file>', 'the config; without one, pii-redactor and secret-scanner run in audit mode')
    .option('--listen <host:port>', 'serve Streamable HTTP at /mcp instead of stdio')
    .option('--upstream <url>', 'the upstream server, over Streamable HTTP')
    .option('--record <file>', 'keep the raw traffic in this file, for replay')
    .option('--record-size <size>', 'stop recording when the file is this large (default: 256MiB)')
    .passThroughOptions()
    .action(async (command: string[], flags: ProxyFlags) => (await import('../run-proxy.js')).runProxy(command, flags));
}
