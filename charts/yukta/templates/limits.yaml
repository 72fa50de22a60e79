{{- if .Values.limits.spec }}
apiVersion: yukta.io/v1alpha1
kind: SchedulerLimits
metadata:
  name: {{ .Release.Name | quote }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "yukta.labels" . | nindent 4 }}
spec:
  {{- merge (deepCopy .Values.limits.spec) (dict "serverRef" (dict "name" .Release.Name)) | toYaml | nindent 2 }}
{{- end }}
