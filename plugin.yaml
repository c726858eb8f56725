# Makes the repository itself a Helm 4 plugin, which builds caulk with cargo as it is installed.
apiVersion: v1
type: postrenderer/v1
name: caulk
version: 0.1.0
runtime: subprocess
runtimeConfig:
  platformCommand:
    - command: ${HELM_PLUGIN_DIR}/bin/caulk
  platformHooks:
    install:
      - command: cargo
        args: [install, --locked, --force, --path, "${HELM_PLUGIN_DIR}", --root, "${HELM_PLUGIN_DIR}"]
    update:
      - command: cargo
        args: [install, --locked, --force, --path, "${HELM_PLUGIN_DIR}", --root, "${HELM_PLUGIN_DIR}"]
