#!/usr/bin/env bash
# exits STATUS COMMAND...: succeeds only if the command exits with exactly that status.
"${@:2}"
status=$?
((status == $1)) || echo "exits: expected status $1, found $status" >&2
((status == $1))
