import type { Command } from 'commander';
import { readPem } from '../../audit/keys.js';
import { printable } from '../../audit/printable.js';
import { describeVerification } from '../../audit/verify/describe.js';
import { readHeads, writeHeads } from '../../audit/verify/heads.js';
import { isPublicKey } from '../../audit/verify/signatures.js';
import { verifyEvents } from '../../audit/verify/verify-events.js';
import { ConfigError } from '../../protocol/errors.js';
import { addEventSourceOptions, type EventSourceFlags, resolveEventSource } from '../event-source.js';

interface VerifyFlags extends EventSourceFlags {
  key?: string[];
  heads?: string;
  saveHeads?: string;
  json?: boolean;
}

function readKey(path: string): string {
  const pem = readPem(path);
  if (!isPublicKey(pem)) throw new ConfigError(`${path} is not an Ed25519 public key in PEM`);
  return pem;
}

async function verify(flags: VerifyFlags): Promise<void> {
  const { source, options, finish } = resolveEventSource(flags);
  const keys = flags.key?.map(readKey);
  const saved = flags.heads === undefined ? undefined : readHeads(flags.heads);
  const result = await verifyEvents(source, { ...options, keys, heads: saved }).finally(finish);
  process.stdout.write(
    flags.json ? `${JSON.stringify(result, null, 2).replace(/[^\n]+/g, printable)}\n` : describeVerification(result),
  );
  if (!result.ok) process.exitCode = 1;
  if (flags.saveHeads === undefined) return;
  // New heads would replace the evidence of any other failure. A recorded loss is part of the log for good.
  if (Object.keys(result.failureCounts).every((kind) => kind === 'loss')) writeHeads(flags.saveHeads, result.heads);
  else process.stderr.write('sightline: the heads were not saved, because the log failed\n');
}

export function registerVerify(audit: Command): void {
  const collect = (path: string, paths: string[] = []): string[] => [...paths, path];
  addEventSourceOptions(audit.command('verify').description('Check that the streams are whole and unedited.'))
    .option('--key <pem>', 'a public key to trust; may be repeated', collect)
    .option('--heads <file>', 'fail if a stream in this file has been cut short or removed')
    .option('--save-heads <file>', "record each stream's last signed position")
    .option('--json', 'print the result as JSON')
    .action(verify);
}
