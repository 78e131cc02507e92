import { readdir, rm } from 'node:fs/promises'
import { type BuildOptions, build } from 'esbuild'
import manifest from '../package.json' with { type: 'json' }

/** `dependencies` are installed beside the package, and everything else is bundled into it. */
const shared: BuildOptions = {
  bundle: true,
  format: 'esm',
  target: 'node20',
  minifyWhitespace: true,
  minifySyntax: true,
  logLevel: 'warning',
}

/** In chunks, so that a command loads only what it uses. */
export async function buildCli(): Promise<void> {
  const { metafile } = await build({
    ...shared,
    entryPoints: ['src/cli/main.ts'],
    outdir: 'dist/cli',
    platform: 'node',
    // zod is installed for the client's types. Bundled, it loads in a fraction of the time.
    external: Object.keys(manifest.dependencies).filter((name) => name !== 'zod'),
    splitting: true,
    metafile: true,
    // Bundled CommonJS packages still call `require` for Node's own modules.
    banner: {
      js: "import{createRequire as requireFrom}from'node:module';const require=requireFrom(import.meta.url);",
    },
  })
  for (const name of await readdir('dist/cli')) {
    if (!metafile.outputs[`dist/cli/${name}`]) await rm(`dist/cli/${name}`, { force: true })
  }
}

export async function buildClient(): Promise<void> {
  await build({
    ...shared,
    entryPoints: ['src/client/index.ts'],
    outdir: 'dist/client',
    external: Object.keys(manifest.dependencies),
  })
}
