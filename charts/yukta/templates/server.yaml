{{- if .Values.server.enabled }}
apiVersion: yukta.io/v1alpha1
kind: YuktaServer
metadata:
  name: {{ .Release.Name | quote }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "yukta.labels" . | nindent 4 }}
spec:
  {{- toYaml (.Values.server.spec | default dict) | nindent 2 }}
{{- end }}
