# Mount this in a sidecar of argocd-repo-server that has helm, caulk and bash.
apiVersion: argoproj.io/v1alpha1
kind: ConfigManagementPlugin
metadata:
  name: helm-caulk
spec:
  discover:
    fileName: ./argocd.caulk.yaml
  generate:
    # Without pipefail, a failed render would reach Argo CD as an application with no objects.
    command: [bash, -e, -o, pipefail, -c]
    args:
      - |
        chart=.
        [[ -f Chart.yaml ]] || chart=chart
        # Standard output is for the manifests alone.
        wanted=$(helm dependency list --max-col-width 1000 "$chart" | awk 'NR > 1 && NF > 2 && $NF !~ /^(ok|unpacked)$/')
        if [[ $wanted ]]; then
          awk '$3 ~ /^https?:/ {print $3}' <<<"$wanted" | while read -r url; do
            helm repo add "caulk-$(cksum <<<"$url" | cut -d ' ' -f 1)" "$url" >&2
          done
          helm dependency build "$chart" >&2
        fi
        # An application outside Argo CD's own namespace is called NAMESPACE_NAME, which Helm refuses.
        release=${ARGOCD_APP_NAME#*_}
        # An application need not name a namespace.
        cluster=(${ARGOCD_APP_NAMESPACE:+"--namespace=$ARGOCD_APP_NAMESPACE"} ${KUBE_VERSION:+"--kube-version=$KUBE_VERSION"})
        helm template "$release" "$chart" --include-crds "${cluster[@]}" ${KUBE_API_VERSIONS:+"--api-versions=$KUBE_API_VERSIONS"} |
          caulk --config argocd.caulk.yaml "${cluster[@]}"
