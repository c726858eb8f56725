# The fields of Flux's HelmRelease that the tests use, written from its API reference.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: helmreleases.helm.toolkit.fluxcd.io}
spec:
  group: helm.toolkit.fluxcd.io
  names: {kind: HelmRelease, plural: helmreleases}
  scope: Namespaced
  versions:
    - name: v2
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              required: [interval]
              properties:
                interval: &text {type: string}
                targetNamespace: *text
                chart: {type: object, x-kubernetes-preserve-unknown-fields: true}
                postRenderers:
                  type: array
                  items:
                    type: object
                    properties:
                      kustomize:
                        type: object
                        properties:
                          patches:
                            type: array
                            items:
                              type: object
                              required: [patch]
                              properties:
                                patch: *text
                                target:
                                  type: object
                                  properties:
                                    {group: *text, version: *text, kind: *text, name: *text, namespace: *text, labelSelector: *text, annotationSelector: *text}
