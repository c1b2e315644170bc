// Fetches and builds every real service ahead of the tests that would otherwise do it on first use.
import { installCollector } from './collector.mjs';
import { installCompose } from './compose.mjs';
import { installConformance } from './conformance.mjs';
import { installJaeger } from './jaeger.mjs';
import { installKafka } from './kafka.mjs';
import { installPython } from './python.mjs';

async function inTurn(...installs) {
  for (const install of installs) await install();
}

await Promise.all([
  inTurn(installCollector, installJaeger),
  inTurn(installKafka, installPython, installCompose, installConformance),
]);
