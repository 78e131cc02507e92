id: deploy-gate
name: Deploy gate
kind: council
description: Three models and two people decide whether a change ships.
# Five voters. Both people must approve, and so must two of the three models.
quorum: 4
locked: true
nodes:
  - nodeId: security
    role: reviewer
    instructions: You review changes for security. Reject one that widens access or exposes a secret.
  - nodeId: data
    role: reviewer
    instructions: You review changes for data safety. Reject one that can lose or corrupt stored data.
  - nodeId: operations
    role: reviewer
    instructions: You carry the pager. Reject a change that cannot be watched or rolled back.
  - { nodeId: release-lead, role: judge, provider: human, deciders: [lead], timeoutMs: 86400000 }
  - { nodeId: on-call, role: judge, provider: human, deciders: [pager], timeoutMs: 86400000 }
