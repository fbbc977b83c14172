#!/bin/sh
# An example provider: has the deployment in a folder caught up with the commit being judged?
#
#   [checks.deployed]
#   kind = "provider"
#   layer = "install"
#   run = ["sh", "provider.sh", "/srv/app/REVISION"]
#
# closeout sends one line of JSON on stdin, and expects one JSON reply and exit status 0.
# A provider only reads. `closeout schema provider` describes the reply.
set -eu

reply() {
    printf '{"schema": "closeout.provider.v1", "outcome": "%s", "findings": [%s]}\n' "$1" "${2-}"
    exit 0
}

commit=$(sed -n 's/.*"commit": *"\([0-9a-f]*\)".*/\1/p')

if [ -z "$commit" ] || [ ! -r "$1" ]; then
    # Being unable to look is not the same as seeing something wrong.
    reply unknown '{"code": "revision_unreadable", "message": "the deployed revision cannot be compared"}'
elif [ "$(cat "$1")" = "$commit" ]; then
    reply pass
else
    reply fail '{"code": "revision_drift", "message": "another commit is deployed", "next": "deploy this commit"}'
fi
