import { readFile } from 'node:fs/promises'
import { extname, relative } from 'node:path'
import { build, type Metafile } from 'esbuild'
import type { ConsoleFile } from './build-worker.ts'

const SOURCE = 'src/console'

/** In the order in which the page loads them. */
const ENTRIES = ['icon.svg', 'styles/index.css', 'boot.ts', 'main.tsx'].map(
  (name) => `${SOURCE}/${name}`,
)

const TYPES: Record<string, string> = {
  '.js': 'text/javascript; charset=utf-8',
  '.css': 'text/css; charset=utf-8',
  '.svg': 'image/svg+xml',
}

function tagFor(path: string): string {
  if (path.endsWith('.svg')) return `<link rel="icon" href="/${path}">`
  if (path.endsWith('.css')) return `<link rel="stylesheet" href="/${path}">`
  return `<script type="module" src="/${path}"></script>`
}

/** The entries, and the chunks that they need at once, so that all come in one round trip. */
function headOf({ outputs }: Metafile): string {
  const entries = ENTRIES.flatMap((entry) =>
    Object.entries(outputs).filter(([, { entryPoint }]) => entryPoint === entry),
  )
  const preloads = entries
    .flatMap(([, { imports }]) => imports)
    .filter(({ kind }) => kind === 'import-statement')
    .map(({ path }) => `<link rel="modulepreload" href="/${path}">`)
  return [...entries.map(([path]) => tagFor(path)), ...new Set(preloads)].join('\n')
}

/** The console's files by URL path. Each name but `/` holds a hash of the file's content. */
export async function buildConsole(): Promise<Record<string, ConsoleFile>> {
  const { outputFiles, metafile } = await build({
    entryPoints: ENTRIES,
    outdir: 'assets',
    entryNames: '[name]-[hash]',
    bundle: true,
    splitting: true,
    format: 'esm',
    target: 'es2023',
    loader: { '.svg': 'copy' },
    tsconfig: `${SOURCE}/tsconfig.json`,
    minify: true,
    write: false,
    metafile: true,
    logLevel: 'warning',
  })
  const page = await readFile(`${SOURCE}/index.html`, 'utf8')
  const body = page.replace('<!-- assets -->', headOf(metafile))
  const assets = outputFiles.map(({ path, text }) => [
    `/assets/${relative('assets', path)}`,
    { type: TYPES[extname(path)], body: text },
  ])
  return { '/': { type: 'text/html; charset=utf-8', body }, ...Object.fromEntries(assets) }
}
