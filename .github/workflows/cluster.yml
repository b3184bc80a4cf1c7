name: cluster tests
on: workflow_dispatch

permissions:
  contents: read

jobs:
  kind:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: ./.github/set-up
      - name: Start Kubernetes
        run: |
          kind create cluster --image kindest/node:v1.34.0 --wait 2m --config - <<'END'
          kind: Cluster
          apiVersion: kind.x-k8s.io/v1alpha4
          featureGates: {MutatingAdmissionPolicy: true}
          runtimeConfig: {admissionregistration.k8s.io/v1beta1: "true"}
          END
      - name: Install the operator
        run: |
          charts=oci://ghcr.io/slinkyproject/charts
          helm install cert-manager oci://quay.io/jetstack/charts/cert-manager --version v1.19.1 \
            --namespace cert-manager --create-namespace --set crds.enabled=true --wait
          helm install slurm-operator-crds "$charts/slurm-operator-crds" --version 1.2.1
          helm install slurm-operator "$charts/slurm-operator" --version 1.2.1 --namespace slinky --create-namespace --wait
      - run: TEST_KUBECONFIG="$KUBECONFIG" make test-cluster
