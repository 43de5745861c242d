{{- if and .Values.store.url .Values.store.existingClaim }}{{ fail "give store.url or store.existingClaim, not both" }}{{ end }}
{{- if and .Values.store.url (not (hasPrefix "s3://" .Values.store.url)) }}{{ fail "store.url must start with s3://" }}{{ end }}
{{- if not (or .Values.store.url .Values.store.existingClaim) }}
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: {{ include "arcwright.name" . }}-store
  labels: {{- include "arcwright.labels" . | nindent 4 }}
  annotations:
    helm.sh/resource-policy: keep
spec:
  accessModes: [ReadWriteOnce]
  {{- with .Values.store.storageClass }}
  storageClassName: {{ quote . }}
  {{- end }}
  resources:
    requests:
      storage: {{ .Values.store.size | quote }}
{{- end }}
