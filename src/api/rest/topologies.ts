import { topologyEtag } from '../../contract/etags.ts'
import { PageQuery, pageOf } from '../../contract/fields.ts'
import { Pushed, PushRequest } from '../../contract/push.ts'
import { ArchivedQuery, DryRunQuery, VersionQuery } from '../../contract/requests.ts'
import { StoredTopology, Topology, Validation } from '../../contract/topology.ts'
import { pushTopologies } from '../../service/push.ts'
import * as topologies from '../../service/topologies.ts'
import type { KeyedRoute } from '../route.ts'
import { conditionsOf, GUARDED, REMOVAL, removalOf, withEtag } from './conditions.ts'

const DOCUMENT = { schema: Topology, yaml: true }
const THE_TOPOLOGY = {
  description: 'The topology. Its ETag is its version, with `-archived` after it if it is.',
  json: StoredTopology,
}
const A_PAGE = { 200: { description: 'A page of topologies.', json: pageOf(StoredTopology) } }

function tagged(topology: StoredTopology, status = 200): Response {
  return withEtag(topology, topologyEtag(topology), status)
}

export const topologyRoutes: KeyedRoute[] = [
  {
    method: 'get',
    path: '/v1/topologies',
    operationId: 'listTopologies',
    summary: 'List the presets and your own topologies',
    query: ArchivedQuery,
    answers: A_PAGE,
    handle: ({ deps, principal, query }) => topologies.listTopologies(deps, principal, query),
  },
  {
    method: 'post',
    path: '/v1/topologies',
    operationId: 'createTopology',
    summary: 'Save a new topology',
    body: DOCUMENT,
    answers: { 201: THE_TOPOLOGY },
    handle: async ({ deps, principal, text }) =>
      tagged(await topologies.createTopology(deps, principal, await text()), 201),
  },
  {
    method: 'post',
    path: '/v1/topologies/push',
    operationId: 'pushTopologies',
    summary: 'Save the topology files that have changed, all or none',
    query: DryRunQuery,
    body: { schema: PushRequest },
    answers: { 200: { description: 'What became of each file.', json: Pushed } },
    handle: async ({ deps, principal, json, query }) =>
      pushTopologies(deps, principal, { body: await json(), query }),
  },
  {
    method: 'post',
    path: '/v1/topologies/validate',
    operationId: 'validateTopology',
    summary: 'Check a topology without saving it',
    body: DOCUMENT,
    answers: {
      200: { description: 'It is valid. If it is not, the answer is 422.', json: Validation },
    },
    handle: async ({ deps, principal, text }) =>
      topologies.validateTopology(deps, principal, await text()),
  },
  {
    method: 'get',
    path: '/v1/topologies/{id}',
    operationId: 'getTopology',
    summary: 'Read a topology, or with `ID@VERSION` one version of it',
    query: VersionQuery,
    answers: { 200: THE_TOPOLOGY },
    handle: async ({ deps, principal, id, query }) =>
      tagged(await topologies.getTopology(deps, principal, id, query)),
  },
  {
    ...GUARDED,
    method: 'put',
    path: '/v1/topologies/{id}',
    operationId: 'updateTopology',
    summary: 'Save the next version of a topology',
    body: DOCUMENT,
    answers: { 200: THE_TOPOLOGY },
    handle: async (call) => {
      const update = { id: call.id, text: await call.text(), ...conditionsOf(call) }
      return tagged(await topologies.updateTopology(call.deps, call.principal, update))
    },
  },
  {
    ...REMOVAL,
    path: '/v1/topologies/{id}',
    operationId: 'archiveTopology',
    summary: 'Archive a topology',
    answers: { 204: { description: 'Archived. It can still be read, and no longer flown.' } },
    handle: (call) => topologies.archiveTopology(call.deps, call.principal, removalOf(call)),
  },
  {
    method: 'get',
    path: '/v1/topologies/{id}/versions',
    operationId: 'listVersions',
    summary: "List a topology's versions, newest first",
    query: PageQuery,
    answers: A_PAGE,
    handle: ({ deps, principal, id, query }) => topologies.listVersions(deps, principal, id, query),
  },
]
