#!/usr/bin/env node
import { Command, CommanderError } from 'commander';
import { ConfigError } from '../protocol/errors.js';
import { VERSION } from '../protocol/version.js';

interface CommandModule {
  /** Adds the command. Its action sets `process.exitCode` to say no, and throws a `ConfigError` on bad usage. */
  register(program: Command): void;
}

const COMMANDS: Record<string, () => Promise<CommandModule>> = {
  proxy: () => import('./commands/proxy.js'),
  serve: () => import('./commands/serve.js'),
  check: () => import('./commands/check.js'),
  report: () => import('./commands/report.js'),
  replay: () => import('./commands/replay.js'),
  trace: () => import('./commands/trace.js'),
  audit: () => import('./commands/audit.js'),
};

async function main(): Promise<void> {
  const program = new Command('sightline')
    .description('MCP interceptors (SEP-2624) that you can see.')
    .version(VERSION)
    .enablePositionalOptions()
    .exitOverride();
  // Loading only the command that was asked for keeps start-up quick.
  const all = Object.entries(COMMANDS);
  const asked = all.filter(([name]) => name === process.argv[2]);
  for (const [, load] of asked.length > 0 ? asked : all) (await load()).register(program);
  await program.parseAsync();
}

function exitCodeOf(error: unknown): number {
  if (error instanceof CommanderError) return error.exitCode === 0 ? 0 : 2;
  process.stderr.write(`sightline: ${error instanceof Error ? error.message : String(error)}\n`);
  return error instanceof ConfigError ? 2 : 1;
}

await main().catch((error: unknown) => {
  process.exitCode = exitCodeOf(error);
});
// A module from the config may hold the event loop open, so leave as soon as the output is out.
process.stdout.write('', () => process.stderr.write('', () => process.exit()));
