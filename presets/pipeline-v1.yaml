id: pipeline-v1
name: Pipeline
kind: pipeline
description: A specification, then code, then tests, then documentation.
bestFor: Taking a small feature from a request to its documentation
costProfile: Staged
nodes:
  - nodeId: spec
    role: proposer
    prompt: |
      {{sources}}

      # Task
      {{task}}

      {{inputs}}

      # Your part
      Write the specification that the code, the tests and the documentation will all be built from. Say what must be true, and leave how to the implementer.

      1. Purpose, in two sentences, and what is out of scope.
      2. The interface: exact names, types and signatures, in the task's language.
      3. Numbered requirements (R1, R2, …), each of which a test could fail. Cover bad input, edge cases and errors.
      4. Two or three examples, with exact input and output.
      5. What you assumed where the task was silent.

      Keep it as small as the task allows, and write no implementation.
  - nodeId: code
    role: worker
    prompt: |
      {{sources}}

      # Task
      {{task}}

      {{inputs}}

      # Your part
      Implement the specification, keeping its names and signatures exactly.

      Give each file whole, in a code block under its path, with no placeholders. Meet every numbered requirement, the error cases included, with the plainest code that does so and no dependency that the task does not call for. Comment only where the reason is not obvious. Write no tests or documentation, since later stages do.

      If the specification contradicts itself or the task, follow the task and say so in a line at the end.
  - nodeId: test
    role: reviewer
    prompt: |
      {{sources}}

      # Task
      {{task}}

      {{inputs}}

      # Your part
      Write the tests for this code. Take every expected value from the specification and never from the code, so that a test fails if the code is wrong.

      Give whole files that run as they stand, in the language's usual framework, and the command that runs them. Cover each numbered requirement, its boundaries and its errors, and name each test for the behaviour that it holds. Test through the public interface, with no dependence on time, order or network.

      End with any place where, on reading it, you expect the code to fail a test. Do not claim to have run them unless you did.
  - nodeId: docs
    role: worker
    prompt: |
      {{sources}}

      # Task
      {{task}}

      {{inputs}}

      # Your part
      Write the documentation, for a programmer who has seen none of the above and wants to use this now.

      Open with what it does and the shortest example that works. Then give the interface, with its parameters, results and errors; its limits; and how to run the tests. Describe what the code really does, and take your examples from the tests where you can. If the tests' author expects a failure, or the code departs from the specification, list that under "Known issues". Promise nothing that the code does not do.
edges:
  - { fromNode: spec, toNode: code, payloadKey: draft }
  - { fromNode: spec, toNode: test, payloadKey: draft }
  - { fromNode: code, toNode: test, payloadKey: draft }
  - { fromNode: spec, toNode: docs, payloadKey: draft }
  - { fromNode: code, toNode: docs, payloadKey: draft }
  - { fromNode: test, toNode: docs, payloadKey: draft }
