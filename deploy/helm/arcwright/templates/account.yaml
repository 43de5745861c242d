apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ include "arcwright.name" . }}
  labels: {{- include "arcwright.labels" . | nindent 4 }}
  annotations: {{ toJson .Values.serviceAccount.annotations }}
