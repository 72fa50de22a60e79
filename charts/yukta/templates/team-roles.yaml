{{- $wanted := .Values.operator.teamRoles | default "auto" | toString }}
{{- if kindIs "bool" .Values.operator.teamRoles }}{{ $wanted = toString .Values.operator.teamRoles }}{{ end }}
{{- if and .Values.operator.enabled (or (eq $wanted "true") (and (eq $wanted "auto") (not .Values.operator.watchNamespaces))) }}
{{- /* There is none for YuktaServer or SchedulerLimits, which rule everyone. */}}
{{- range $role, $verbs := dict "view" "get, list, watch" "edit" "create, update, patch, delete, deletecollection" }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ printf "%s-sessions-%s:%s" $.Release.Name $role $.Release.Namespace | quote }}
  labels:
    rbac.authorization.k8s.io/aggregate-to-{{ $role }}: "true"
    {{- include "yukta.labels" $ | nindent 4 }}
rules:
  - {apiGroups: [yukta.io], resources: [yuktasessions], verbs: [{{ $verbs }}]}
{{- end }}
{{- end }}
