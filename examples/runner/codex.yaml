# Codex CLI. With no prompt argument, `exec` reads standard input. It prints only its final message.
# Point `repository` at your project.
agents:
  # Its sandbox lets it write in its worktree.
  codex:
    command: [codex, exec, --sandbox, workspace-write, --ephemeral, "-"]
    modelFlag: --model
    repository: ../..
    slots: 2
    env: &env [PATH, HOME, USER, LANG, CODEX_API_KEY]

  # For planners, critics and checkers: it reads the code and changes nothing.
  codex-reader:
    command: [codex, exec, --sandbox, read-only, --ephemeral, "-"]
    modelFlag: --model
    repository: ../..
    slots: 4
    env: *env
