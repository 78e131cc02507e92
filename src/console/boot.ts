import { config } from 'zod'
import { applyTheme, storedTheme } from './theme.ts'

// Zod tries `new Function` when a schema is made, which the CSP reports. This is an entry of its
// own so that it runs before any chunk that makes one.
config({ jitless: true })

applyTheme(storedTheme())
