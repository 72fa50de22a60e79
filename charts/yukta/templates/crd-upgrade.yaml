{{- if and .Values.operator.enabled .Values.crds.upgrade }}
{{- $name := printf "%s-crds" .Release.Name }}
{{- $clusterName := printf "yukta:%s:%s" .Release.Namespace $name }}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  {{- include "yukta.crdHookMetadata" . | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $clusterName }}
  {{- include "yukta.crdHookMetadata" . | nindent 2 }}
rules:
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    resourceNames: [yuktaservers.yukta.io, schedulerlimits.yukta.io, yuktasessions.yukta.io]
    verbs: [get, create, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ $clusterName }}
  {{- include "yukta.crdHookMetadata" . | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ $clusterName | quote }}}
subjects:
  - {kind: ServiceAccount, name: {{ $name }}, namespace: {{ .Release.Namespace | quote }}}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  {{- include "yukta.crdHookMetadata" . | nindent 2 }}
    helm.sh/hook-weight: "1"
spec:
  backoffLimit: 2
  activeDeadlineSeconds: 240
  template:
    metadata:
      labels:
        {{- include "yukta.noSidecar" . | nindent 8 }}
      annotations:
        {{- include "yukta.noSidecar" . | nindent 8 }}
    spec:
      serviceAccountName: {{ $name }}
      restartPolicy: Never
      {{- include "yukta.pod" . | nindent 6 }}
      containers:
        - name: apply-crds
          {{- include "yukta.container" . | nindent 10 }}
          command: [yukta-operator, apply-crds]
{{- end }}
