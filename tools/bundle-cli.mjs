// The proxy needs some 900 small files to start, and finding and reading them took most of its start-up time.
// The library is not bundled, and neither are the packages that the CLI loads only on demand.
import { chmodSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { build } from 'esbuild';

const NEEDED_TO_START = /^(?:commander|env-paths|pino|yaml|zod|@opentelemetry\/(?!api$).*)$/;

// The config uses zod/mini. Bundled beside it, the full zod would bring every locale along.
const fullZodStaysOut = {
  name: 'full-zod-stays-out',
  setup: (bundler) => bundler.onResolve({ filter: /^zod$/ }, ({ path }) => ({ path, external: true })),
};

// Split together with the other commands, the proxy's code would be cut into twice as many files.
const proxyStaysApart = {
  name: 'proxy-stays-apart',
  setup: (bundler) =>
    bundler.onResolve({ filter: /\/run-proxy\.js$/ }, () => ({ path: './run-proxy.js', external: true })),
};

export async function bundleCli() {
  rmSync('dist/cli/chunks', { recursive: true, force: true });
  const inputs = await Promise.all([
    bundle({ main: 'src/cli/main.ts' }, [proxyStaysApart]),
    bundle({ 'chunks/run-proxy': 'src/cli/run-proxy.ts' }, []),
  ]);
  chmodSync('dist/cli/main.js', 0o755);
  writeFileSync('dist/cli/chunks/LICENSES.txt', licensesOf(inputs.flat()));
}

/** Returns the files that went in. */
async function bundle(entryPoints, plugins) {
  const { dependencies, peerDependencies } = JSON.parse(readFileSync('package.json', 'utf8'));
  const { metafile } = await build({
    entryPoints,
    outdir: 'dist/cli',
    chunkNames: 'chunks/[name]-[hash]',
    bundle: true,
    splitting: true,
    format: 'esm',
    platform: 'node',
    target: 'node20',
    external: Object.keys({ ...dependencies, ...peerDependencies }).filter((name) => !NEEDED_TO_START.test(name)),
    // The bundled CommonJS packages call `require` for Node's own modules.
    banner: {
      js: "import { createRequire as requireFrom } from 'node:module'; const require = requireFrom(import.meta.url);",
    },
    plugins: [fullZodStaysOut, ...plugins],
    // The package's index also loads its file-based configuration, a third of the whole SDK, which we do not use.
    alias: { '@opentelemetry/sdk-node': './node_modules/@opentelemetry/sdk-node/build/src/sdk.js' },
    minifySyntax: true,
    minifyWhitespace: true,
    lineLimit: 200,
    metafile: true,
    logLevel: 'warning',
  });
  return Object.keys(metafile.inputs);
}

function licensesOf(inputs) {
  const folders = new Set(inputs.flatMap((input) => /^.*node_modules\/(?:@[^/]+\/)?[^/]+/.exec(input) ?? []));
  const notices = [...folders].sort().map((folder) => {
    const { name, version, license } = JSON.parse(readFileSync(join(folder, 'package.json'), 'utf8'));
    const files = readdirSync(folder).filter((file) => /^(?:licen[sc]e|notice)(?:[.-].*)?$/i.test(file));
    return [`${name} ${version} (${license})`, ...files.map((file) => readFileSync(join(folder, file), 'utf8'))].join(
      '\n\n',
    );
  });
  return notices.join(`\n${'-'.repeat(80)}\n`);
}
