export const STARTER = `id: reviewed-change
name: Reviewed change
kind: pair
nodes:
  - nodeId: builder
    role: proposer
  - nodeId: checker
    role: reviewer
edges:
  - fromNode: builder
    toNode: checker
    payloadKey: draft
`
