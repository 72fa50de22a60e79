{{- if .Values.operator.enabled }}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ .Release.Name }}-operator
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "yukta.labels" . | nindent 4 }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .Release.Name }}-operator
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "yukta.labels" . | nindent 4 }}
spec:
  # The operator holds no election, so two must never overlap. Servers run and fail over without it.
  replicas: 1
  strategy: {type: Recreate}
  selector:
    matchLabels:
      {{- include "yukta.operatorSelector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- merge (include "yukta.operatorSelector" . | fromYaml) .Values.operator.podLabels | toYaml | nindent 8 }}
      {{- with .Values.operator.podAnnotations }}
      annotations: {{ toJson . }}
      {{- end }}
    spec:
      serviceAccountName: {{ .Release.Name }}-operator
      {{- include "yukta.pod" . | nindent 6 }}
      containers:
        - name: operator
          {{- include "yukta.container" . | nindent 10 }}
          command: [yukta-operator]
          args:
            - {{ printf "--image=%s" (include "yukta.image" .) | quote }}
            - --image-pull-policy={{ .Values.image.pullPolicy }}
            {{- if ne (include "yukta.podUser" .) "auto" }}
            - --pod-user={{ include "yukta.podUser" . }}
            {{- end }}
            {{- range .Values.imagePullSecrets }}
            - {{ printf "--image-pull-secret=%s" .name | quote }}
            {{- end }}
            {{- range .Values.operator.watchNamespaces }}
            - --namespace={{ . }}
            {{- end }}
          ports:
            - {name: metrics, containerPort: 9859}
          startupProbe:
            httpGet: {path: /livez, port: metrics}
            periodSeconds: 1
            timeoutSeconds: 5
            failureThreshold: 180
          livenessProbe:
            httpGet: {path: /livez, port: metrics}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: metrics}
            periodSeconds: 5
            timeoutSeconds: 5
{{- end }}
