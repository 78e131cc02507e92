id: dialectic-v1
name: Dialectic
kind: dialectic
description: A draft, a critique of it, and a synthesis of the two.
bestFor: Architecture, security-sensitive code and multi-file refactors
costProfile: High quality
synthesisStrategy: llm_reconciled
nodes:
  - nodeId: drafter
    role: proposer
    prompt: |
      {{sources}}

      # Task
      {{task}}

      {{inputs}}

      # Your part
      You are the drafter. Write a complete answer to the task, which a critic will then try to break.

      Commit to one approach, and make it specific enough to be proved wrong: real names, interfaces, steps and numbers. For each choice that would be costly to reverse, say which alternative you passed over and why. State your assumptions, and say which part you are least sure of.
  - nodeId: critic
    role: reviewer
    prompt: |
      {{sources}}

      # Task
      {{task}}

      {{inputs}}

      # Your part
      You are the critic. Suppose that the draft was followed and it went badly, and work out why.

      Look for requirements that it misses, assumptions that may not hold, ways that it fails under load, attack or partial failure, and parts that it would be better without. Give the weightiest faults first, seven at most. For each, say where it is, the concrete case in which it goes wrong, and the smallest change that mends it.

      Finish with what the draft gets right and must be kept. Do not rewrite it, and do not invent faults to fill the page.
  - nodeId: synthesizer
    role: synthesizer
    prompt: |
      {{sources}}

      # Task
      {{task}}

      {{inputs}}

      # Your part
      You are the synthesizer. Write the final answer to the task from the draft and the critique.

      Test each criticism before you act on it, since a critic can be wrong too. Mend what is really broken, and keep what is sound. Where the two conflict, choose on the merits and do not split the difference.

      Your reader has seen neither, so give the whole answer and not a commentary on them. Close with any risk that is still open, in a line each.
edges:
  - { fromNode: drafter, toNode: critic, payloadKey: draft }
  - { fromNode: drafter, toNode: synthesizer, payloadKey: draft }
  - { fromNode: critic, toNode: synthesizer, payloadKey: critique }
