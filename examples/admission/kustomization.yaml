resources:
  - server.yaml
  - webhooks.yaml
configMapGenerator:
  - name: caulk-policy
    namespace: caulk
    files: [policy.yaml]
    # caulk reloads the policy, so a change needs no new pods.
    options: {disableNameSuffixHash: true}
