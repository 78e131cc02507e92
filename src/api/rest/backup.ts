import * as z from 'zod'
import {
  ExportPage,
  ExportQuery,
  Imported,
  ImportQuery,
  ImportRequest,
  ObjectQuery,
  Uploaded,
  UploadQuery,
} from '../../contract/backup.ts'
import { Jwks } from '../../contract/receipt.ts'
import { exportObject, exportPage } from '../../service/backup/export.ts'
import { getReceiptKeys } from '../../service/backup/receipt-keys.ts'
import { readUpload } from '../body.ts'
import type { KeyedRoute } from '../route.ts'

/** Loaded when it is first needed, with the checks of topologies and receipts that it uses. */
const importing = (): Promise<typeof import('../../service/backup/import.ts')> =>
  import('../../service/backup/import.ts')

export const backupRoutes: KeyedRoute[] = [
  {
    method: 'get',
    path: '/v1/export',
    operationId: 'exportPage',
    summary: "Read a tenant's settings, ended flights and trials, and usage, a page at a time",
    query: ExportQuery,
    answers: { 200: { description: 'A page of records, which may be empty.', json: ExportPage } },
    handle: ({ deps, principal, query }) => exportPage(deps, principal, query),
  },
  {
    method: 'get',
    path: '/v1/export/object',
    operationId: 'exportObject',
    summary: "Read one of the objects that a flight's record lists",
    query: ObjectQuery,
    answers: { 200: { description: 'Its bytes.', binary: true } },
    handle: async ({ deps, principal, query }) =>
      new Response(await exportObject(deps, principal, query), {
        headers: {
          'content-type': 'application/octet-stream',
          'x-content-type-options': 'nosniff',
        },
      }),
  },
  {
    method: 'put',
    path: '/v1/import/object',
    operationId: 'importObject',
    summary: "Upload one of a flight's objects, ahead of its record",
    query: UploadQuery,
    body: { schema: z.string().meta({ format: 'binary' }), binary: true },
    answers: { 200: { description: 'It is kept for an hour.', json: Uploaded } },
    handle: async ({ c, deps, principal, query }) =>
      (await importing()).uploadObject(deps, principal, query, () => readUpload(c.req.raw)),
  },
  {
    method: 'post',
    path: '/v1/import',
    operationId: 'importRecords',
    summary: 'Add records of an export. It is safe to repeat',
    query: ImportQuery,
    body: { schema: ImportRequest },
    answers: { 200: { description: 'What became of each record.', json: Imported } },
    handle: async ({ deps, principal, json, query }) =>
      (await importing()).importRecords(deps, principal, { body: await json(), query }),
  },
  {
    method: 'get',
    path: '/v1/receipt-keys',
    operationId: 'receiptKeys',
    summary: "The engine's public keys, and those that came with the tenant's imports",
    answers: { 200: { description: 'A JSON Web Key Set.', json: Jwks } },
    handle: ({ deps, principal }) => getReceiptKeys(deps, principal),
  },
]
