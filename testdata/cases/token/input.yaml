# `plain` and `only-psp` lose their token. Every other pod keeps it, for the reason in its name.
{apiVersion: v1, kind: Pod, metadata: {name: plain}, spec: {containers: [{name: a, image: a, env: [{name: TZ, value: UTC}]}]}}
---
{apiVersion: v1, kind: ServiceAccount, metadata: {name: psp}}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: psp}, rules: [{apiGroups: [policy], resources: [podsecuritypolicies], verbs: [use]}]}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: psp}, roleRef: {kind: Role, name: psp}, subjects: [{kind: ServiceAccount, name: psp}]}
---
{apiVersion: v1, kind: Pod, metadata: {name: only-psp}, spec: {serviceAccountName: psp, containers: [{name: a, image: a}]}}
---
{apiVersion: v1, kind: ServiceAccount, metadata: {name: reader}}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: reader}, roleRef: {kind: ClusterRole, name: view}, subjects: [{kind: ServiceAccount, name: reader}]}
---
{apiVersion: v1, kind: Pod, metadata: {name: role}, spec: {serviceAccountName: reader, containers: [{name: a, image: a}]}}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: all}, roleRef: {kind: ClusterRole, name: view}, subjects: [{kind: Group, name: "system:serviceaccounts:other"}]}
---
{apiVersion: v1, kind: Pod, metadata: {name: group, namespace: other}, spec: {containers: [{name: a, image: a}]}}
---
{apiVersion: v1, kind: Pod, metadata: {name: unseen-account}, spec: {serviceAccountName: elsewhere, containers: [{name: a, image: a}]}}
---
{apiVersion: v1, kind: ServiceAccount, metadata: {name: cloud, annotations: {eks.amazonaws.com/role-arn: a}}}
---
{apiVersion: v1, kind: Pod, metadata: {name: cloud}, spec: {serviceAccountName: cloud, containers: [{name: a, image: a}]}}
---
{apiVersion: v1, kind: Pod, metadata: {name: mesh, annotations: {linkerd.io/inject: enabled}}, spec: {containers: [{name: a, image: a}]}}
---
{apiVersion: v1, kind: Pod, metadata: {name: vault}, spec: {containers: [{name: a, image: a, env: [{name: VAULT_ADDR, value: a}]}]}}
---
{apiVersion: v1, kind: Pod, metadata: {name: asked}, spec: {automountServiceAccountToken: true, containers: [{name: a, image: a}]}}

---
{apiVersion: v1, kind: Pod, metadata: {name: client}, spec: {containers: [{name: a, image: a, args: [--in-cluster]}]}}
