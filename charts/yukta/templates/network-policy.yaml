{{- /* An ingress rule with no peers admits everyone, so a rule that would have none is left out. */}}
{{- define "yukta.networkPolicy" -}}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ printf "%s-%s" .root.Release.Name .suffix | quote }}
  namespace: {{ .root.Release.Namespace | quote }}
  labels:
    {{- include "yukta.labels" .root | nindent 4 }}
spec:
  podSelector: {matchLabels: {{ toJson .pods }}}
  policyTypes: [Ingress]
  {{- $scrapers := .root.Values.networkPolicy.scrapers }}
  {{- if or .callers $scrapers }}
  ingress:
    {{- with .callers }}
    - ports: [{protocol: TCP, port: 9858}]
      from:
        {{- toYaml . | nindent 8 }}
    {{- end }}
    {{- with .senders }}
    - ports: [{protocol: TCP, port: 9860}]
      from:
        {{- toYaml . | nindent 8 }}
    {{- end }}
    {{- with $scrapers }}
    - ports: [{protocol: TCP, port: 9859}]
      from:
        {{- toYaml . | nindent 8 }}
    {{- end }}
  {{- end }}
{{- end }}

{{- $options := .Values.networkPolicy }}
{{- if and $options.enabled .Values.server.enabled }}
{{- $operatorNamespace := $options.operatorNamespace | default (ternary .Release.Namespace "" .Values.operator.enabled) }}
{{- if not $operatorNamespace }}
{{- fail "networkPolicy.operatorNamespace: this release has no operator, so name the namespace of the one that runs its server" }}
{{- end }}
{{- $servers := dict "yukta.io/server" .Release.Name "app.kubernetes.io/component" "server" }}
{{- $workers := dict "yukta.io/server" .Release.Name "app.kubernetes.io/component" "worker" }}
{{- $callers := list (dict
  "namespaceSelector" (dict "matchLabels" (dict "kubernetes.io/metadata.name" $operatorNamespace))
  "podSelector" (dict "matchLabels" (dict "app.kubernetes.io/name" "yukta-operator"))) }}
{{- range $labels := list $servers $workers (include "yukta.testSelector" . | fromYaml) }}
{{- $callers = append $callers (dict "podSelector" (dict "matchLabels" $labels)) }}
{{- end }}
{{- if (.Values.server.spec | default dict).containers }}
{{- $callers = append $callers (dict "podSelector" (dict "matchLabels" (dict "yukta.io/step-of" .Release.Name))) }}
{{- end }}
{{- $callers = concat $callers ($options.clients | default list) }}
{{ include "yukta.networkPolicy" (dict "root" . "suffix" "servers" "pods" $servers "callers" $callers "senders" $options.hookSenders) }}
{{ include "yukta.networkPolicy" (dict "root" . "suffix" "workers" "pods" $workers) }}
{{- end }}
{{- if and $options.enabled .Values.operator.enabled }}
{{ include "yukta.networkPolicy" (dict "root" . "suffix" "operator" "pods" (include "yukta.operatorSelector" . | fromYaml)) }}
{{- end }}
