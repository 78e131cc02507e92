id: vote
name: Best of three
kind: pipeline
description: Solo does the task three times, and code keeps the commonest answer.
nodes:
  - { nodeId: first, role: worker, use: solo-v1 }
  - { nodeId: second, role: worker, use: solo-v1 }
  - { nodeId: third, role: worker, use: solo-v1 }

  - nodeId: count
    role: worker
    # An answer is a reply's last number. Between equally common ones, the earlier is kept.
    js: |
      const numberIn = (reply) => reply.match(/\d+(?:,\d{3})*(?:\.\d+)?/g)?.at(-1)
      const replies = inputs.map(({ output }) => output).filter(numberIn)
      const votes = (reply) => replies.filter((other) => numberIn(other) === numberIn(reply)).length
      replies.toSorted((a, b) => votes(b) - votes(a))[0] ?? 'No reply had a number.'
edges:
  - { fromNode: first, toNode: count, payloadKey: draft }
  - { fromNode: second, toNode: count, payloadKey: draft }
  - { fromNode: third, toNode: count, payloadKey: draft }
