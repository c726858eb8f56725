# Mount this in a sidecar of argocd-repo-server that has helm, caulk and bash.
apiVersion: argoproj.io/v1alpha1
kind: ConfigManagementPlugin
metadata:
  name: helm-caulk
spec:
  discover:
    fileName: ./policy.yaml
  generate:
    # Without pipefail, a failed render would reach Argo CD as an application with no objects.
    command: [bash, -o, pipefail, -c]
    args:
      - >-
        helm template "$ARGOCD_APP_NAME" chart --include-crds
        --namespace "$ARGOCD_APP_NAMESPACE" --kube-version "$KUBE_VERSION" |
        caulk --config policy.yaml --namespace "$ARGOCD_APP_NAMESPACE" --kube-version "$KUBE_VERSION"
