{{- define "yukta.monitoringMetadata" -}}
name: {{ printf "%s-%s" .root.Release.Name .suffix | quote }}
namespace: {{ .root.Release.Namespace | quote }}
labels: {{ merge (include "yukta.labels" .root | fromYaml) (.values.labels | default dict) | toJson }}
{{- with .values.annotations }}
annotations: {{ toJson . }}
{{- end }}
{{- end }}

{{- $monitor := .Values.monitoring.podMonitor }}
{{- if $monitor.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  {{- include "yukta.monitoringMetadata" (dict "root" . "suffix" "servers" "values" $monitor) | nindent 2 }}
spec:
  {{- if .Values.operator.enabled }}
  {{- with .Values.operator.watchNamespaces }}
  namespaceSelector: {matchNames: {{ toJson . }}}
  {{- else }}
  namespaceSelector: {any: true}
  {{- end }}
  {{- end }}
  selector:
    matchLabels:
      app.kubernetes.io/name: yukta
      app.kubernetes.io/component: server
      {{- if not .Values.operator.enabled }}
      yukta.io/server: {{ .Release.Name | quote }}
      {{- end }}
  podMetricsEndpoints:
    - port: metrics
      interval: {{ $monitor.interval }}
      relabelings:
        - {action: replace, sourceLabels: [__meta_kubernetes_pod_label_yukta_io_server], targetLabel: yukta_server}
        - {action: replace, sourceLabels: [__meta_kubernetes_pod_name], targetLabel: instance}
{{- if .Values.operator.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  {{- include "yukta.monitoringMetadata" (dict "root" . "suffix" "operator" "values" $monitor) | nindent 2 }}
spec:
  selector:
    matchLabels:
      {{- include "yukta.operatorSelector" . | nindent 6 }}
  podMetricsEndpoints:
    - port: metrics
      interval: {{ $monitor.interval }}
      # Its series name the namespace of the server that they describe.
      honorLabels: true
{{- end }}
{{- end }}

{{- $options := .Values.monitoring.prometheusRule }}
{{- if $options.enabled }}
{{- $groups := list }}
{{- $unknown := $options.disabled | default list }}
{{- range $group := (.Files.Get "files/rules.yaml" | fromYaml).groups }}
{{- $rules := list }}
{{- range $rule := $group.rules }}
{{- if has $rule.alert $unknown }}
{{- $unknown = without $unknown $rule.alert }}
{{- else }}
{{- $_ := set $rule.annotations "runbook_url" (replace "docs/runbook.md" $options.runbookUrl $rule.annotations.runbook_url) }}
{{- $_ := mergeOverwrite $rule.labels ($options.alertLabels | default dict) }}
{{- $rules = append $rules $rule }}
{{- end }}
{{- end }}
{{- if $rules }}
{{- $groups = append $groups (set $group "rules" $rules) }}
{{- end }}
{{- end }}
{{- if $unknown }}
{{- fail (printf "monitoring.prometheusRule.disabled: there is no alert %s" (join ", " $unknown)) }}
{{- end }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- include "yukta.monitoringMetadata" (dict "root" . "suffix" "alerts" "values" $options) | nindent 2 }}
spec:
  {{- dict "groups" $groups | toYaml | nindent 2 }}
{{- end }}

{{- if .Values.monitoring.dashboard.enabled }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "yukta.monitoringMetadata" (dict "root" . "suffix" "dashboard" "values" .Values.monitoring.dashboard) | nindent 2 }}
data:
  yukta.json: {{ .Files.Get "files/dashboard.json" | toJson }}
{{- end }}
