import type { Command } from 'commander';
import { registerExport, registerTail } from './audit-export.js';
import { registerShip } from './audit-ship.js';
import { registerVerify } from './audit-verify.js';

export function register(program: Command): void {
  const audit = program.command('audit').description('Read, verify and ship the audit log.');
  for (const registerOne of [registerExport, registerTail, registerVerify, registerShip]) registerOne(audit);
}
