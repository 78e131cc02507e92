# Any program is an agent: the prompt comes on standard input, and the answer is standard output.
# With no `repository`, each task runs in an empty folder.
agents:
  word-count:
    command: [node, "{configDir}/word-count.js"]
    slots: 4
