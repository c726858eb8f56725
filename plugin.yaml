# Makes the repository itself a Helm 4 plugin, which builds caulk with cargo as it is installed.
apiVersion: v1
type: postrenderer/v1
name: caulk
version: 0.3.0
runtime: subprocess
runtimeConfig:
  platformCommand:
    - command: ${HELM_PLUGIN_DIR}/bin/caulk
  # Helm expands no variables in a hook's arguments, so a shell does.
  platformHooks:
    install: &build
      - command: sh
        args: [-c, 'cargo install --locked --force --path "$HELM_PLUGIN_DIR" --root "$HELM_PLUGIN_DIR"']
    update: *build
