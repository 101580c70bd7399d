#!/bin/sh
# Runs its arguments as the owner of $CITEWELL_DEPLOYMENT, so that the files they write belong to the host's user.
set -eu
export no_proxy="${no_proxy:-localhost},s3,control"
[ "$(id -u)" = 0 ] || exec "$@"
exec setpriv --reuid "$(stat -c %u "$CITEWELL_DEPLOYMENT")" --regid "$(stat -c %g "$CITEWELL_DEPLOYMENT")" --clear-groups "$@"
