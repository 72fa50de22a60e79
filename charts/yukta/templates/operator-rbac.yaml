{{- define "yukta.operatorRules" -}}
- {apiGroups: [yukta.io], resources: [yuktaservers], verbs: [get, list, watch]}
- {apiGroups: [yukta.io], resources: [schedulerlimits], verbs: [list, watch]}
- {apiGroups: [yukta.io], resources: [yuktaservers/status, schedulerlimits/status, yuktasessions/status], verbs: [patch]}
- {apiGroups: [yukta.io], resources: [yuktasessions], verbs: [get, list, watch]}
# For spec.sessions.selector.
- {apiGroups: [""], resources: [namespaces], verbs: [get]}
- {apiGroups: [apps], resources: [statefulsets], verbs: [get, list, watch, create, patch]}
- {apiGroups: [apps], resources: [deployments], verbs: [get, list, watch, create, patch, delete]}
- {apiGroups: [""], resources: [configmaps, serviceaccounts], verbs: [get, create, patch]}
- {apiGroups: [""], resources: [services], verbs: [get, create, patch, delete]}
- {apiGroups: [rbac.authorization.k8s.io], resources: [roles, rolebindings], verbs: [get, create, patch]}
- {apiGroups: [policy], resources: [poddisruptionbudgets], verbs: [get, create, patch, delete]}
# By name only: never listed or watched.
- {apiGroups: [""], resources: [secrets], verbs: [get, create]}
# Listed to learn why a pod does not start.
- {apiGroups: [""], resources: [events], verbs: [list, create]}
# The operator grants `patch` on pods and `update` on leases to each server, and may grant only what it holds.
- {apiGroups: [""], resources: [pods], verbs: [get, list, watch, patch, delete]}
- {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [get, create, update]}
{{- if include "yukta.hasContainers" . }}
# It grants these to servers with spec.containers.
- {apiGroups: [batch], resources: [jobs], verbs: [list, watch, create, delete]}
- {apiGroups: [""], resources: [pods/log], verbs: [get]}
{{- end }}
{{- end }}

{{- if .Values.operator.enabled }}
{{- $account := printf "%s-operator" .Release.Name }}
{{- /* These objects live outside the release's namespace, where another release may have the same name. */}}
{{- $name := printf "%s:%s" $account .Release.Namespace }}
{{- range $namespace := .Values.operator.watchNamespaces | default (list "") | uniq }}
{{- $kind := ternary "ClusterRole" "Role" (empty $namespace) }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}
metadata:
  name: {{ $name | quote }}
  {{- with $namespace }}
  namespace: {{ . | quote }}
  {{- end }}
  labels:
    app.kubernetes.io/name: yukta-operator
    app.kubernetes.io/instance: {{ $.Release.Name | quote }}
rules:
  {{- include "yukta.operatorRules" $ | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
metadata:
  name: {{ $name | quote }}
  {{- with $namespace }}
  namespace: {{ . | quote }}
  {{- end }}
  labels:
    app.kubernetes.io/name: yukta-operator
    app.kubernetes.io/instance: {{ $.Release.Name | quote }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: {{ $kind }}, name: {{ $name | quote }}}
subjects:
  - {kind: ServiceAccount, name: {{ $account | quote }}, namespace: {{ $.Release.Namespace | quote }}}
{{- end }}
{{- end }}
