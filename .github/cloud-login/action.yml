name: cloud login
description: Lets an EKS, GKE or AKS kubeconfig authenticate. The job needs the permission id-token write.
inputs:
  variables:
    description: The environment's variables as JSON. Without a cloud's, nothing is done.
    required: true
runs:
  using: composite
  steps:
    - if: fromJSON(inputs.variables).AWS_ROLE
      uses: aws-actions/configure-aws-credentials@v5
      with:
        role-to-assume: ${{ fromJSON(inputs.variables).AWS_ROLE }}
        aws-region: ${{ fromJSON(inputs.variables).AWS_REGION }}

    - if: fromJSON(inputs.variables).GCP_IDENTITY_PROVIDER
      uses: google-github-actions/auth@v3
      with:
        workload_identity_provider: ${{ fromJSON(inputs.variables).GCP_IDENTITY_PROVIDER }}
        service_account: ${{ fromJSON(inputs.variables).GCP_SERVICE_ACCOUNT }}
    - if: fromJSON(inputs.variables).GCP_IDENTITY_PROVIDER
      uses: google-github-actions/setup-gcloud@v3
      with:
        install_components: gke-gcloud-auth-plugin

    - if: fromJSON(inputs.variables).AZURE_CLIENT_ID
      uses: azure/login@v2
      with:
        client-id: ${{ fromJSON(inputs.variables).AZURE_CLIENT_ID }}
        tenant-id: ${{ fromJSON(inputs.variables).AZURE_TENANT_ID }}
        allow-no-subscriptions: true
    - if: fromJSON(inputs.variables).AZURE_CLIENT_ID
      shell: bash
      run: |
        az aks install-cli --install-location "$RUNNER_TEMP/bin/kubectl" --kubelogin-install-location "$RUNNER_TEMP/bin/kubelogin"
        echo "$RUNNER_TEMP/bin" >>"$GITHUB_PATH"
        "$RUNNER_TEMP/bin/kubelogin" convert-kubeconfig --login azurecli
