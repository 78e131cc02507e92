import { Hono } from 'hono'
import { etag } from 'hono/etag'
import { secureHeaders } from 'hono/secure-headers'

/** The built console by URL path, which the bundler puts here. */
declare const CONSOLE_FILES: Record<string, { type: string; body: string }>

const guard = secureHeaders({
  contentSecurityPolicy: {
    defaultSrc: ["'none'"],
    scriptSrc: ["'self'"],
    styleSrc: ["'self'"],
    // Pico draws its form icons from data addresses.
    imgSrc: ["'self'", 'data:'],
    connectSrc: ["'self'"],
    baseUri: ["'none'"],
    formAction: ["'none'"],
    frameAncestors: ["'none'"],
    // With no policy allowed, the browser refuses to turn any string into markup.
    requireTrustedTypesFor: ["'script'"],
    trustedTypes: ["'none'"],
  },
  permissionsPolicy: { camera: [], microphone: [], geolocation: [] },
  strictTransportSecurity: 'max-age=15552000',
  xFrameOptions: 'DENY',
})

/** Serves the console. Its files need no key; all that it shows comes from routes that do. */
export const consoleApp = new Hono()

for (const [path, { type, body }] of Object.entries(CONSOLE_FILES)) {
  const caching = path === '/' ? 'no-cache' : 'public, max-age=31536000, immutable'
  consoleApp.get(path, guard, etag(), (c) =>
    c.body(body, 200, { 'content-type': type, 'cache-control': caching }),
  )
}
