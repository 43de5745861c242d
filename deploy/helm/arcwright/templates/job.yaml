{{- if .Values.job.enabled }}
{{- $name := include "arcwright.name" . }}
{{- $output := .Values.job.output }}
{{- if not .Values.job.tables }}{{ fail "job.tables is empty" }}{{ end }}
{{- if not (or (hasPrefix "s3://" $output) (and .Values.data.existingClaim (hasPrefix "/data/" $output))) }}
  {{- fail "job.output must be an s3:// URL, or under /data/ with data.existingClaim, or it would go with the pod" }}
{{- end }}
{{- with dict "role" "job" "Values" .Values "Release" .Release "Chart" .Chart }}
apiVersion: batch/v1
kind: Job
metadata:
  name: {{ $name }}-learn-{{ .Release.Revision }}
  labels: {{- include "arcwright.labels" . | nindent 4 }}
spec:
  backoffLimit: 3
  # Neither bad input (2) nor a time limit (3, with the model written) is worth another try.
  podFailurePolicy:
    rules:
      - action: FailJob
        onExitCodes: {operator: In, values: [2, 3]}
      - action: Ignore
        onPodConditions: [{type: DisruptionTarget, status: "True"}]
  template:
    metadata:
      labels: {{- include "arcwright.labels" . | nindent 8 }}
    spec:
      restartPolicy: Never
      {{- include "arcwright.pod" . | nindent 6 }}
      containers:
        - {{- include "arcwright.container" . | nindent 10 }}
            # A pod that replaces another attaches to its job.
            - name: JOB_UID
              valueFrom: {fieldRef: {fieldPath: "metadata.labels['batch.kubernetes.io/controller-uid']"}}
          args:
            - learn
            - --server={{ $name }}-coordinator:7450
            - --reconnect-time=600
            - --request-id=$(JOB_UID)
            {{- range concat .Values.job.tables (list "--output" $output) .Values.job.args }}
            - {{ quote . }}
            {{- end }}
{{- end }}
{{- end }}
