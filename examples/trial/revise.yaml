id: revise
name: Draft and revise
kind: pipeline
description: Solo does the task, and a second call checks its answer and gives the final one.
nodes:
  - { nodeId: draft, role: worker, use: solo-v1 }

  - nodeId: final
    role: worker
    prompt: |
      {{sources}}

      {{inputs}}

      That is a draft answer, and it may be wrong. Check it, and give the right answer to this task:

      {{task}}
edges:
  - { fromNode: draft, toNode: final, payloadKey: draft }
