# What a cloudflare_sandbox node works in. It has no network, so add here whatever your nodes need.
# The engine itself needs /workspace, bash, sh and GNU coreutils.
FROM node:24-bookworm-slim

RUN apt-get update \
  && apt-get install --yes --no-install-recommends git jq ripgrep tini \
  && rm -rf /var/lib/apt/lists/* \
  && install --directory --owner=node --group=node /workspace

USER node
WORKDIR /workspace

# Commands arrive by exec. The first process only keeps the container up and reaps orphans.
ENTRYPOINT ["tini", "--", "sleep", "infinity"]
