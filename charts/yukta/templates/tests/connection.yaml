{{- if .Values.server.enabled }}
{{- $tls := (.Values.server.spec).tls }}
{{- $outsideMesh := (.Values.test).outsideMesh }}
apiVersion: v1
kind: Pod
metadata:
  name: {{ .Release.Name }}-test
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- merge (include "yukta.testSelector" . | fromYaml) (include "yukta.labels" . | fromYaml) | toYaml | nindent 4 }}
    {{- if $outsideMesh }}
    {{- include "yukta.noSidecar" . | nindent 4 }}
    {{- end }}
  annotations:
    helm.sh/hook: test
    helm.sh/hook-delete-policy: before-hook-creation
    {{- if $outsideMesh }}
    {{- include "yukta.noSidecar" . | nindent 4 }}
    {{- else }}
    # A server may admit only callers in its mesh. Kubernetes stops a native sidecar when the test ends.
    sidecar.istio.io/nativeSidecar: "true"
    config.alpha.linkerd.io/proxy-enable-native-sidecar: "true"
    config.beta.linkerd.io/proxy-enable-native-sidecar: "true"
    {{- end }}
spec:
  restartPolicy: Never
  automountServiceAccountToken: false
  {{- include "yukta.pod" . | nindent 2 }}
  containers:
    - name: test
      {{- include "yukta.container" . | nindent 6 }}
      command:
        - python
        - -c
        - |
          {{- .Files.Get "files/check_leader.py" | nindent 10 }}
      env:
        - name: YUKTA_SERVER_URL
          value: {{ if $tls }}https{{ else }}http{{ end }}://{{ .Release.Name }}.{{ .Release.Namespace }}.svc:9858
        - name: YUKTA_TOKEN
          valueFrom:
            secretKeyRef: {name: {{ .Release.Name }}-admin, key: token}
  {{- with $tls }}
      volumeMounts:
        - {name: trust, mountPath: /trust, readOnly: true}
  volumes:
    - name: trust
      secret:
        secretName: {{ .secretName | quote }}
        optional: true # Not every such Secret has a ca.crt.
        items: [{key: ca.crt, path: ca.crt}, {key: tls.crt, path: tls.crt}]
  {{- end }}
{{- end }}
