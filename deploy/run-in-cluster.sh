#!/bin/sh
# Runs `citewell ARGUMENTS` in a Kubernetes Job, such as `deploy/run-in-cluster.sh keys rotate`.
# The Job receives deploy/secrets, and the files that the command changes are copied back.
set -eu
cd "$(dirname "$0")"

run_in_job() {
    kubectl --namespace citewell exec --stdin job/operator -- "$@"
}

kubectl --namespace citewell create job operator --from=cronjob/operator
trap 'kubectl --namespace citewell delete job operator' EXIT
attempt_count=0
until run_in_job test -L /tmp/secrets/revocations.json </dev/null 2>/dev/null; do
    attempt_count=$((attempt_count + 1))
    [ "$attempt_count" -lt 150 ] || { echo "The Job operator did not start within 5 minutes." >&2; exit 1; }
    sleep 2
done

(cd secrets && tar -c secrets.json ./*.env) | run_in_job tar -x -C /tmp/secrets
exit_status=0
run_in_job citewell "$@" || exit_status=$?

# A failed transfer must not truncate the secrets, so they are replaced only after it has succeeded.
(umask 077 && run_in_job sh -c 'cd /tmp/secrets && tar -c secrets.json *.env' </dev/null >secrets/returned.tar)
tar -x -f secrets/returned.tar -C secrets
rm secrets/returned.tar
# Scheduled backups must use a new recipient at once.
kubectl apply --kustomize . --selector component=operator >/dev/null
exit "$exit_status"
