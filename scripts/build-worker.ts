import { readFile } from 'node:fs/promises'
import { build, type Plugin } from 'esbuild'
import { meter } from '../src/tools/js/meter.ts'

export interface ConsoleFile {
  type: string
  body: string
}

/** QuickJS counts no steps inside its built-ins, so the counter goes into the wasm itself. */
const meterQuickJs: Plugin = {
  name: 'meter-quickjs',
  setup(bundler): void {
    bundler.onLoad({ filter: /quickjs.*\.wasm$/ }, async ({ path }) => ({
      contents: meter(await readFile(path)),
      loader: 'copy',
    }))
  },
}

/** Bundles a worker into `outdir`, with the console's files inside it and its wasm beside it. */
export async function buildWorker(
  entry: string,
  outdir: string,
  consoleFiles: Record<string, ConsoleFile>,
): Promise<void> {
  await build({
    entryPoints: { index: entry },
    outdir,
    bundle: true,
    format: 'esm',
    target: 'es2023',
    conditions: ['workerd', 'worker', 'browser'],
    external: ['cloudflare:*'],
    plugins: [meterQuickJs],
    define: { CONSOLE_FILES: JSON.stringify(consoleFiles) },
    minifyWhitespace: true,
    minifySyntax: true,
    logLevel: 'warning',
  })
}
