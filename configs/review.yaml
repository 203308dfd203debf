# What `--branch` asks when nothing else is given. The audit adds a generalist to the angles.
question: >-
  Review this change before it is merged. What does it break, get wrong or leave unfinished?
  Report defects that the change introduces or exposes, not older ones.
angles:
  - >-
    Behaviour: follow each changed function to its callers and the state it touches. Check edge
    cases, failure and clean-up paths, and compatibility with existing callers, settings and stored data.
  - >-
    Safety: untrusted input, authorisation and secrets; lost or corrupted data and migrations;
    concurrency, ordering and retries; unbounded time or memory.
minutes: 4

# What `--path` asks instead, since there is no change.
path_question: >-
  Review these existing files. What in them is wrong, unsafe or unfinished?
  Report defects that a user or a caller could meet, not matters of taste.
path_angles:
  - >-
    Behaviour: check each function against its name, its documentation and its callers. Try edge
    cases, failure and clean-up paths, and state that outlives a call.
  - >-
    Safety: untrusted input, authorisation and secrets; lost or corrupted data;
    concurrency, ordering and retries; unbounded time or memory.
path_minutes: 2

# The first of these that the project has holds its rules, unless its settings name others.
rules: [AGENTS.md, CLAUDE.md]

# Where CI services name a pull request's base.
base_variables:
  - GITHUB_BASE_REF
  - CI_MERGE_REQUEST_TARGET_BRANCH_NAME
  - BITBUCKET_PR_DESTINATION_BRANCH
  - SYSTEM_PULLREQUEST_TARGETBRANCH
  - BUILDKITE_PULL_REQUEST_BASE_BRANCH
  - CHANGE_TARGET

# Left out of every diff, by the reason that the summary gives.
left_out:
  lock file: [
    "*.lock", "*.lockb", "*.lockfile", package-lock.json, npm-shrinkwrap.json, pnpm-lock.yaml,
    packages.lock.json, go.sum, go.work.sum, Package.resolved, .terraform.lock.hcl, pylock.toml]
  generated: [
    "*.min.js", "*.min.css", "*.js.map", "*.css.map", "*.pb.go", "*.pb.cc", "*.pb.h", "*_pb2.py",
    "*_pb2.pyi", "*_pb2_grpc.py", "*.g.dart", "*.pyc", node_modules, .council]
