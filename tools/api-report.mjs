// Compares each entry point's public surface with its report in etc/. With --write, updates the reports.
import { readFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { Extractor, ExtractorConfig } from '@microsoft/api-extractor';

const { name, exports } = JSON.parse(readFileSync('package.json', 'utf8'));
const entryPoints = Object.entries(exports).filter(([, target]) => target.types);
const quiet = { logLevel: 'none' };

for (const [subpath, { types }] of entryPoints) {
  const config = ExtractorConfig.prepare({
    packageJsonFullPath: resolve('package.json'),
    configObject: {
      projectFolder: resolve('.'),
      mainEntryPointFilePath: resolve(types),
      newlineKind: 'lf',
      compiler: {
        overrideTsconfig: {
          compilerOptions: { module: 'NodeNext', lib: ['ES2023'], types: ['node'], strict: true, skipLibCheck: true },
          files: [types],
        },
      },
      apiReport: {
        enabled: true,
        reportFileName: subpath === '.' ? name : subpath.slice(2),
        reportFolder: resolve('etc'),
        reportTempFolder: resolve('.cache/api'),
        includeForgottenExports: true,
      },
      messages: { extractorMessageReporting: { default: quiet }, tsdocMessageReporting: { default: quiet } },
    },
  });
  const localBuild = process.argv.includes('--write');
  const messageCallback = (message) => (message.handled = message.logLevel === 'info');
  if (!Extractor.invoke(config, { localBuild, messageCallback }).succeeded) {
    console.error(`The public surface of ${subpath} has changed. If that is meant, run: npm run generate`);
    process.exitCode = 1;
  }
}
