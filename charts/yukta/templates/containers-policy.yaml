{{- if and .Values.operator.enabled (include "yukta.hasContainers" .) }}
{{- if semverCompare "<1.30.0-0" .Capabilities.KubeVersion.Version }}
{{- fail "container steps need Kubernetes 1.30, for a ValidatingAdmissionPolicy" }}
{{- end }}
{{- $name := printf "%s-containers.%s" .Release.Name .Release.Namespace }}
# A server with container steps has more rights than a pod needs, so its author must hold them already.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: {{ $name | quote }}
  labels:
    {{- include "yukta.labels" . | nindent 4 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - {apiGroups: [yukta.io], apiVersions: ["*"], operations: [CREATE, UPDATE], resources: [yuktaservers]}
  matchConditions:
    - name: has-containers
      expression: has(object.spec.containers) && (oldObject == null || oldObject.spec != object.spec)
  validations:
    {{- range $right := list "list batch/jobs/" "watch batch/jobs/" "create batch/jobs/" "delete batch/jobs/" "list /pods/" "watch /pods/" "get /pods/log" "list /events/" "create /secrets/" }}
    {{- $verb := first (splitList " " $right) }}
    {{- $what := splitList "/" (last (splitList " " $right)) }}
    - expression: >-
        authorizer.group('{{ index $what 0 }}').resource('{{ index $what 1 }}').subresource('{{ index $what 2 }}')
        .namespace(request.namespace).check('{{ $verb }}').allowed()
      message: a server with spec.containers may {{ $verb }} {{ rest $what | compact | join "/" }} here, and you may not
      reason: Forbidden
    {{- end }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: {{ $name | quote }}
  labels:
    {{- include "yukta.labels" . | nindent 4 }}
spec:
  policyName: {{ $name | quote }}
  validationActions: [Deny]
  {{- with .Values.operator.watchNamespaces }}
  matchResources:
    namespaceSelector:
      matchExpressions:
        - {key: kubernetes.io/metadata.name, operator: In, values: {{ uniq . | toJson }}}
  {{- end }}
{{- end }}
