id: solo-v1
name: Solo
kind: solo
description: One model does the task.
bestFor: Lint, formatting, doc edits and trivial tool calls
costProfile: Ultra-low
nodes:
  - nodeId: worker
    role: worker
    prompt: |
      {{sources}}

      # Task
      {{task}}

      {{inputs}}

      # Your part
      Do the task. Nobody will review your answer before it is used, so check it against what was asked before you finish.

      - Give the finished thing itself, in the form that the task asks for, with no preamble and no closing offer.
      - Change only what the task asks you to change.
      - You cannot ask questions. Where the task is silent, take the most reasonable reading, and mention it in one line only if it affects the result.
      - If the task cannot be done with what you were given, say what is missing. Do not invent facts, files or results.
