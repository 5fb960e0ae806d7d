#!/usr/bin/env bash
# Makes the secrets that the manifests name, with random values. One that exists is kept.
set -euo pipefail
runs=${1:?Name the namespace where Kubeflow starts its runs: k8s/secrets.sh kubeflow}

random() { od -An -N24 -tx1 /dev/urandom | tr -d ' \n'; }

# namespace, name, KEY=value ...; the values go through a pipe, where `ps` does not show them.
secret() {
    local found
    found=$(kubectl --namespace "$1" get secret "$2" --ignore-not-found --output name)
    [ -n "$found" ] || printf '%s\n' "${@:3}" | kubectl --namespace "$1" create secret generic "$2" --from-env-file /dev/stdin
}

secret radloom radloom-postgres "POSTGRES_PASSWORD=$(random)"
secret radloom radloom-store "AWS_ACCESS_KEY_ID=$(random)" "AWS_SECRET_ACCESS_KEY=$(random)"
secret radloom radloom-server "MLFLOW_AUTH_ADMIN_PASSWORD=$(random)" "MLFLOW_FLASK_SERVER_SECRET_KEY=$(random)"
secret radloom radloom-accounts "PIPELINE_PASSWORD=$(random)" "PROMOTER_PASSWORD=$(random)" "SERVING_PASSWORD=$(random)"
secret radloom radloom-serving "RADLOOM_TOKEN=$(random)"

password=$(kubectl --namespace radloom get secret radloom-accounts --output 'jsonpath={.data.PIPELINE_PASSWORD}' | base64 -d)
secret "$runs" radloom-mlflow MLFLOW_TRACKING_URI=http://mlflow.radloom.svc:5000 \
    MLFLOW_TRACKING_USERNAME=pipeline "MLFLOW_TRACKING_PASSWORD=$password"
