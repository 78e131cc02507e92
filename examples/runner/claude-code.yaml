# Claude Code. With --print it reads the prompt from standard input, and a tool that would
# need approval is refused. Point `repository` at your project.
agents:
  # It may edit files in its worktree, and run only the commands listed.
  claude:
    command: [claude, --print, --permission-mode, acceptEdits, --allowedTools, "Bash(npm test:*)"]
    modelFlag: --model
    repository: ../..
    slots: 2
    env: &env [PATH, HOME, USER, LANG, ANTHROPIC_API_KEY]

  # For planners, critics and checkers: it reads the code and changes nothing.
  claude-reader:
    command: [claude, --print, --disallowedTools, "Bash,Edit,Write,NotebookEdit"]
    modelFlag: --model
    repository: ../..
    slots: 4
    env: *env
