{{- define "yukta.image" -}}
{{- if .Values.image.digest -}}
{{ .Values.image.repository }}@{{ .Values.image.digest }}
{{- else -}}
{{- /* A values file gives a numeric tag as a float, which would print as 2.0240101e+07. */ -}}
{{- $tag := ternary .Values.image.tag (int64 .Values.image.tag | toString) (kindIs "string" .Values.image.tag) -}}
{{ .Values.image.repository }}:{{ $tag | default .Chart.AppVersion }}
{{- end -}}
{{- end }}

{{- define "yukta.labels" -}}
app.kubernetes.io/instance: {{ .Release.Name | quote }}
app.kubernetes.io/part-of: yukta
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
helm.sh/chart: {{ printf "%s-%s" .Chart.Name .Chart.Version | replace "+" "_" | trunc 63 | quote }}
{{- end }}

{{- define "yukta.operatorSelector" -}}
app.kubernetes.io/name: yukta-operator
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "yukta.testSelector" -}}
app.kubernetes.io/name: yukta-test
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{/* A values file gives a number as a float, which would print as 1.00068e+09. */}}
{{- define "yukta.podUser" -}}
{{ ternary .Values.podUser (int64 .Values.podUser) (kindIs "string" .Values.podUser) | default "auto" }}
{{- end }}

{{/* For a pod that must end, which it cannot while a mesh's proxy runs in it. Both labels and annotations. */}}
{{- define "yukta.noSidecar" -}}
sidecar.istio.io/inject: "false"
linkerd.io/inject: disabled
{{- end }}

{{/* What every pod of this chart has. The image names its own non-root user, so a platform may choose another. */}}
{{- define "yukta.pod" -}}
enableServiceLinks: false
securityContext:
  runAsNonRoot: true
  {{- with include "yukta.podUser" . | atoi }}
  runAsUser: {{ . }}
  runAsGroup: {{ . }}
  fsGroup: {{ . }}
  {{- end }}
  seccompProfile: {type: RuntimeDefault}
{{- with .Values.imagePullSecrets }}
imagePullSecrets: {{ toJson . }}
{{- end }}
{{- range $field, $value := pick .Values.operator "priorityClassName" "nodeSelector" "tolerations" "affinity" }}
{{- if $value }}
{{ $field }}: {{ toJson $value }}
{{- end }}
{{- end }}
{{- end }}

{{/* What every container of this chart has. */}}
{{- define "yukta.container" -}}
image: {{ include "yukta.image" . | quote }}
imagePullPolicy: {{ .Values.image.pullPolicy }}
resources: {{ toJson .Values.operator.resources }}
terminationMessagePolicy: FallbackToLogsOnError
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
{{- end }}

{{- define "yukta.crdHookMetadata" -}}
labels:
  {{- include "yukta.labels" . | nindent 2 }}
annotations:
  helm.sh/hook: pre-upgrade
  helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
{{- end }}

{{- define "yukta.hasContainers" -}}
{{- if or .Values.operator.containers (and .Values.server.enabled (.Values.server.spec | default dict).containers) }}true{{ end }}
{{- end }}
